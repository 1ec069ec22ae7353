version: 1
name: killed-compaction
claim: A compaction that is killed at a data file or at its commit changes no row, and the table stays usable.
for_each:
  at: [data, commit]
  kill: [kill_before, kill_after]
setup: [append: {rows: 10}, append: {rows: 10}]
script:
  - {do: compact, inject: $kill, at: $at}
require: [compact_killed]
