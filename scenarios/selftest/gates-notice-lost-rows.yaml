version: 1
name: gates-notice-lost-rows
claim: A quality gate sees the rows that the table really holds.
clients: [iceberg-reference, iceberg-reference+compaction-drops-file]
setup: [append: 5, append: 5]
script:
  - compact
  - gate: {name: all ten rows are there, sql: "select count(*) as found from main having count(*) <> 10"}
require: [compaction_committed]
expect:
  - {kind: gate_failed, client: iceberg-reference+compaction-drops-file}
  - {kind: lost_rows, blame: client, client: iceberg-reference+compaction-drops-file}
