version: 1
name: killed-write
claim: A write that is killed at a data file or at its commit takes effect wholly or not at all, and can be done again.
for_each:
  op: [append, overwrite, delete, update, upsert]
  at: [data, commit]
  kill: [kill_before, kill_after]
# The table has no partitions, so whatever selects by `part` must rewrite a file.
setup: [append: {rows: 10}]
script:
  - {do: {$op: {part: p0}}, inject: $kill, at: $at}
  - $op: {part: p0}
