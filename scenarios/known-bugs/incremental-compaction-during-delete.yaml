version: 1
name: incremental-compaction-during-delete
claim: A row that is deleted between two commits of one compaction stays deleted.
table: {partition_by: [part], parts: [p0, p1, p2, p3, p4, p5, p6, p7]}
# The delete must fall in a partition that is compacted after the next one, and the client picks the
# order. So p0 gets many more files to read than the others.
setup: [append: 8, append: 8, &p0 {append: {rows: 2, part: p0}}, *p0, *p0, *p0, *p0, *p0, *p0, *p0, *p0, *p0, *p0, *p0, *p0, *p0]
script:
  - {actor: a, do: {compact: {incremental: true}}, pause: {after: commit}}
  - {actor: b, do: {delete: {keys: 0, part: p0}}}
  - {resume: a}
require: [compaction_committed, delete_committed]
