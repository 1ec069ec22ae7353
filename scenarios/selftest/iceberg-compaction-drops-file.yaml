version: 1
name: iceberg-compaction-drops-file
claim: A compaction keeps every row.
clients: [iceberg-reference, iceberg-reference+compaction-drops-file]
setup: [append: {rows: 4}, append: {rows: 4}]
script:
  - compact
require: [compaction_committed]
expect:
  - {kind: lost_rows, blame: client, client: iceberg-reference+compaction-drops-file}
