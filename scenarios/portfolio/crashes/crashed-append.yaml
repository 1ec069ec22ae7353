version: 1
name: crashed-append
claim: An append killed after a file write, before its commit or during it is published whole or not at all.
params: {rows: 10}
for_each: {retry: [never, blind, reconcile]}
table: {partition_by: [part]}
setup: [append: $rows]
script:
  - {do: {append: $rows}, at: data, inject: kill_after, retry: $retry}
  - {do: {append: $rows}, at: commit, inject: kill_before, retry: $retry}
  - {do: {append: $rows}, at: commit, inject: kill_after, retry: $retry}
require: [killed_with_files_written, killed_after_commit]
report: [orphans_left]
