version: 1
name: iceberg-compaction-renumbers-rows
claim: In format 3, a compaction keeps each row's id.
clients: [iceberg-reference, iceberg-reference+compaction-renumbers-rows]
table: {format_version: 3}
setup: [append: {rows: 4}, append: {rows: 4}]
script: [compact]
require: [wrote_row_lineage, compaction_committed]
expect:
  - {kind: bad_metadata, blame: client, client: iceberg-reference+compaction-renumbers-rows}
