version: 1
name: crashed-expiry
claim: An expiry of snapshots that is killed around its commit harms no retained version.
formats: [iceberg]
params: {rows: 10}
for_each: {retry: [never, blind, reconcile]}
table: {retention: 1h}
setup: [append: $rows, overwrite: $rows, age: 2h, append: $rows]
script:
  - {do: expire, at: commit, inject: kill_before}
  - {do: expire, at: commit, inject: kill_after, retry: $retry}
  - read: {at: {oldest: true}}
require: [expire_killed, snapshots_expired, read_succeeded]
