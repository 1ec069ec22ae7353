version: 1
name: iceberg-hides-nulls
claim: A data file's count of nulls is true for every column.
clients: [iceberg-reference, iceberg-reference+hides-nulls]
table: {columns: {amount: long}}
script: [append: {rows: 200}]
expect:
  - {kind: bad_metadata, blame: client, client: iceberg-reference+hides-nulls}
