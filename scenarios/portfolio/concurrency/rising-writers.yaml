version: 1
name: rising-writers
claim: Ingest, queries, compaction and cleanup run at once with no row lost, however many writers compete.
params: {rounds: 3, rows: 10, read_every: 500ms, compact_every: 1s, clean_every: 2s}
for_each: {writers: [1, 2, 4]}
table: {retention: 1h}
setup: [append: $rows, overwrite: $rows, append: $rows, age: 2h]
actors:
  writer: {count: $writers, do: [append: {rows: $rows}], repeat: $rounds, retry: reconcile}
  reader: {do: [read: {keys: hot 10}], every: $read_every}
  compactor: {do: [compact], every: $compact_every}
  cleaner: {do: [expire, remove_orphans], every: $clean_every}
require: [append_committed, read_succeeded, remove_orphans_succeeded]
report: [append.conflict_rate, append.retries, append.p99_ms, writer.most_attempts, writer.longest_wait_ms, compactor.success_rate, wasted_bytes]
