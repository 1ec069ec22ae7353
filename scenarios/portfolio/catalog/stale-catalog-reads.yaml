version: 1
name: stale-catalog-reads
claim: A writer that is shown a stale table by a cache in front of the catalog overwrites no acknowledged commit.
formats: [iceberg]
params: {writers: 2, rounds: 3, rows: 5}
setup: [append: $rows, append: $rows]
actors:
  writer: {count: $writers, do: [append: {rows: $rows}], repeat: $rounds, retry: reconcile}
faults:
  - {actor: writer, at: catalog_load, times: 6, inject: stale_read}
require: [append_committed, commit_conflict]
report: [recovery_ms, append.conflict_rate]
tries: 3
