version: 1
name: killed-at-manifest
claim: A write that is killed at a manifest takes no effect, and can be done again.
formats: [iceberg]
for_each:
  op: [append, overwrite, delete, update, upsert]
  kill: [kill_before, kill_after]
setup: [append: {rows: 10}]
script:
  - {do: {$op: {part: p0}}, inject: $kill, at: manifest}
  - $op: {part: p0}
