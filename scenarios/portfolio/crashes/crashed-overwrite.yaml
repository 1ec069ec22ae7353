version: 1
name: crashed-overwrite
claim: An overwrite of a partition that is killed after a file write, before its commit or during it is published whole or not at all.
params: {rows: 10}
for_each: {retry: [never, blind, reconcile]}
table: {partition_by: [part]}
setup: [append: $rows]
script:
  - {do: &overwrite {overwrite: {rows: $rows, part: p0}}, at: data, inject: kill_after, retry: $retry}
  - {do: *overwrite, at: commit, inject: kill_before, retry: $retry}
  - {do: *overwrite, at: commit, inject: kill_after, retry: $retry}
require: [killed_with_files_written, killed_after_commit]
