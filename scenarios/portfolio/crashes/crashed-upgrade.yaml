version: 1
name: crashed-upgrade
claim: An upgrade of the format that is killed around its commit leaves a table that works.
params: {rows: 10}
for_each: {retry: [never, blind, reconcile]}
table: {format_version: {delta: 2, iceberg: 1}}
setup: [append: $rows]
script:
  - {do: &upgrade {upgrade: {delta: 7, iceberg: 2}}, at: commit, inject: kill_before}
  - {do: *upgrade, at: commit, inject: kill_after, retry: $retry}
  - append: $rows
require: [killed_after_commit, append_committed]
