version: 1
name: crash-before-commit
claim: A writer killed between file write and commit publishes nothing; its retry publishes once.
params: {writers: 3, rounds: 6, rows: 50, read_every: 50ms, compact_every: 300ms, clean_every: 500ms}
table: {partition_by: [part], retention: 1h}
# The checkpoint and the overwrite give expiry real work. Spark trims Delta's log by whole days.
setup: [append: {rows: 100}, overwrite: {rows: 100}, {do: checkpoint, optional: true}, age: 2d]
actors:
  writer: {count: $writers, do: [append: {rows: $rows}], repeat: $rounds, retry: reconcile}
  reader: {do: [read], every: $read_every}
  compactor: {do: [compact], every: $compact_every}
  expiry: {do: [expire, remove_orphans], every: $clean_every}
faults:
  - {actor: writer, at: commit, chance: 0.2, inject: kill_before}
finally: [age: 2h, expire, remove_orphans]
require: [killed_with_files_written, compaction_committed, files_removed_under_load, leftovers_removed]
tries: 3
