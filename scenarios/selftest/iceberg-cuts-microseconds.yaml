version: 1
name: iceberg-cuts-microseconds
claim: A time keeps its microseconds.
clients: [iceberg-reference, iceberg-reference+cuts-microseconds]
table: {columns: {seen: timestamp}}
script:
  - append: {values: [{seen: "1969-12-31 23:59:59.999999"}]}
expect:
  - {kind: wrong_values, blame: client, client: iceberg-reference+cuts-microseconds}
