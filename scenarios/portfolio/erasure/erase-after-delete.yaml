version: 1
name: erase-after-delete
claim: After a delete, the retention and a cleanup, no object of the table holds the rows.
params: {rows: 20}
table: {partition_by: [part], retention: 1s}
setup: [append: $rows, append: $rows]
script:
  # The crash leaves a copy of the rows in a file that no version lists.
  - {do: compact, at: commit, inject: kill_before}
  - delete: {keys: 0..5}
  # With merge-on-read, the rows stay in their file until it is rewritten.
  - compact
  - age: 2s
  - expire
  - remove_orphans
  - erasure: 0..5
require: [used_files_removed, orphans_removed, rows_erased]
