version: 1
name: crashed-upgrade
claim: An upgrade of the format that is killed around its commit leaves a table that works.
params: {rows: 10}
for_each: {retry: [never, blind, reconcile]}
table: {format_version: {delta: 2, iceberg: 1, hudi: 8}}
setup: [append: $rows]
# Hudi keeps its version in its properties file, a `pointer`.
script:
  - {do: &upgrade {upgrade: {delta: 7, iceberg: 2, hudi: 9}}, at: {class: commit, or: pointer}, inject: kill_before}
  - {do: *upgrade, at: {class: commit, or: pointer}, inject: kill_after, retry: $retry}
  - append: $rows
require: [killed_after_commit, append_committed]
