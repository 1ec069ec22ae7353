version: 1
name: skewed-upserts
claim: Upserts that crowd onto the same few keys each take effect once, beside queries, compaction and cleanup.
params: {rounds: 2, rows: 40, read_every: 1s, compact_every: 2s, clean_every: 3s}
for_each: {writers: [2, 4]}
table: {retention: 1h}
setup: [append: $rows, append: $rows, age: 2h]
actors:
  writer: {count: $writers, do: [upsert: {keys: hot 3}], repeat: $rounds, retry: reconcile}
  reader: {do: [read: {keys: hot 10}], every: $read_every}
  compactor: {do: [compact], every: $compact_every}
  cleaner: {do: [expire, remove_orphans], every: $clean_every}
require: [upsert_committed, write_met_rival]
report: [upsert.conflict_rate, upsert.retries, upsert.failures, writer.most_attempts, writer.longest_wait_ms, compactor.success_rate, wasted_bytes]
tries: 3
