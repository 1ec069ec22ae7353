version: 1
name: crashed-restore
claim: A restore killed before its commit or during it gives one whole version.
params: {rows: 10}
for_each: {retry: [never, blind, reconcile]}
setup: [append: $rows, mark: first, append: $rows, mark: second, append: $rows]
script:
  - {do: {restore: second}, at: commit, inject: kill_before, retry: $retry}
  - {do: {restore: first}, at: commit, inject: kill_after, retry: $retry}
require: [restore_killed, killed_after_commit]
