version: 1
name: incremental-z-order-after-compaction
claim: A Z-order that commits in steps, and that a compaction overtakes, doubles no row.
params: {incremental: true}
table: {partition_by: [part], parts: [p0, p1, p2, p3, p4, p5, p6, p7]}
# Only the first partition has two files, so the rival rewrites no other.
setup: [append: {rows: 16}, append: {rows: 2, part: p0}]
script:
  - {actor: a, do: {compact: {z_order: true, incremental: $incremental}}, pause: {before: commit}}
  - {actor: b, do: compact}
  - {resume: a}
require: [compaction_committed, commit_conflict]
# The client chooses the order of the partitions.
trials: 3
