version: 1
name: smoke
claim: Writers, readers, compaction and expiry run together, and crashes at a data write or a commit lose and double no row.
table: {partition_by: [part], retention: 1h}
# The checkpoint gives expiry old log entries to remove, for a Delta client that cannot age tombstones.
setup: [append: {rows: 20}, overwrite: {rows: 20}, append: {rows: 20}, {do: checkpoint, optional: true}, age: 2d]
actors:
  writer: {count: 2, do: [append: {rows: 10}], repeat: 6, retry: reconcile}
  reader: {do: [read, read: {keys: random 10}], every: 400ms}
  compactor: {do: [compact], every: 700ms}
  expiry: {do: [expire, remove_orphans], every: 1s}
faults:
  - {actor: writer, at: data, skip: 2, inject: kill_after}
  - {actor: writer, at: commit, skip: 3, inject: kill_before}
  - {actor: writer, at: commit, skip: 6, inject: kill_after}
finally: [age: 2h, expire, remove_orphans]
require: [killed_with_files_written, compaction_committed, files_removed_under_load, leftovers_removed, read_succeeded]
tries: 3
