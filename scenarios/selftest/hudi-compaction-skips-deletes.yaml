version: 1
name: hudi-compaction-skips-deletes
claim: Compacting Hudi's log blocks keeps their updates and their deletes.
clients: [hudi-reference, hudi-reference+compaction-skips-deletes]
formats: [hudi]
setup: [append: {rows: 6}]
script: [update: {keys: 0..3}, delete: {keys: 2..5}, read, compact]
require: [wrote_log_block, compaction_committed]
expect:
  - {kind: resurrected_rows, blame: client, client: hudi-reference+compaction-skips-deletes}
