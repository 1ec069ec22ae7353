version: 1
name: erase-after-delete
claim: After a delete, the retention and a cleanup, no object of the table holds the rows.
params: {rows: 20}
table: {partition_by: [part], retention: 1s}
setup: [append: $rows, append: $rows]
script:
  # The crash leaves rows with these keys in a file that no version lists.
  - {do: {append: {keys: 0..5}}, at: commit, inject: kill_before}
  - delete: {keys: 0..5}
  # With merge-on-read, the rows stay in their file until it is rewritten.
  - compact
  # That also outlasts the lease of the killed writer.
  - age: 2h
  - expire
  - remove_orphans
  - erasure: 0..5
require: [used_files_removed, orphans_removed, rows_erased]
