version: 1
name: erasure-cleanup-leaves-rows
claim: After a delete and its cleanup, not even a crashed compaction's file holds the rows.
clients: [iceberg-reference, iceberg-reference+cleanup-leaks]
table: {retention: 1h}
setup: [append: 5, append: 5]
script:
  - {do: compact, at: commit, inject: kill_before}
  - delete: {keys: 0..2}
  - age: 2h
  - expire
  - remove_orphans
  - erasure: 0..2
require: [killed_with_files_written, used_files_removed]
expect:
  - {kind: unerased_rows, blame: client, client: iceberg-reference+cleanup-leaks}
  - {kind: orphan_leak, blame: client, client: iceberg-reference+cleanup-leaks}
