version: 1
name: crashed-upgrade
claim: An upgrade of the format that is killed around its commit leaves a table that works.
params: {rows: 10}
for_each: {retry: [never, blind, reconcile]}
tables:
  before: &old {format_version: {delta: 2, iceberg: 1, hudi: 8}}
  after: *old
setup: [{table: before, do: {append: $rows}}, {table: after, do: {append: $rows}}]
# Hudi keeps its version in its properties file, a `pointer`, which it restores after a crash.
script:
  - {table: before, do: &upgrade {upgrade: {delta: 7, iceberg: 2, hudi: 9}}, at: {class: commit, or: pointer}, inject: kill_before}
  - {table: before, do: *upgrade}
  - {table: after, do: *upgrade, at: {class: commit, or: pointer}, inject: kill_after, retry: $retry}
require: [killed_after_commit, upgrade_succeeded]
