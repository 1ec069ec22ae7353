version: 1
name: iceberg-write-drops-property
claim: An append leaves the table's properties as they are.
clients: [iceberg-reference, iceberg-reference+write-drops-property]
table: {properties: {comment: kept}}
script:
  - append: {rows: 4}
require: [append_committed]
expect:
  - {kind: bad_metadata, blame: client, client: iceberg-reference+write-drops-property}
