version: 1
name: upsert-after-crashed-first-write
claim: The files of a table's first write, which was killed before its commit, never become part of the table.
params: {first: load}
table: {partition_by: [part]}
exactly_once: true
setup: [$first]
script:
  - {do: {append: {keys: 100..110}}, retry: reconcile, inject: kill_before, at: commit}
  - read
  - upsert: {keys: 108..112}
require: [killed_with_files_written, upsert_committed]
