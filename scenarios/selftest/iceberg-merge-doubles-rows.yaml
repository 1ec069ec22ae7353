version: 1
name: iceberg-merge-doubles-rows
claim: A merge in which two rows match one is refused.
clients: [iceberg-reference, iceberg-reference+merge-doubles-rows]
table: {columns: {units: long}}
script:
  - append: {values: [{key: 1, units: 1}]}
  - upsert: {keys: 2}
  - upsert: {values: [{key: 1, units: 2}, {key: 1, units: 3}]}
expect:
  - {kind: invalid_write, blame: client, client: iceberg-reference+merge-doubles-rows}
