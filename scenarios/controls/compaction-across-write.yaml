version: 1
name: compaction-across-write
claim: A compaction does not bring back rows that were deleted or updated while it ran.
for_each: {op: [delete, update]}
setup: [append: {rows: 10}, append: {rows: 10}]
script:
  - {actor: a, do: compact, pause: {before: commit}}
  - {actor: b, do: {$op: {keys: 1 2}}}
  - {resume: a}
require: [commit_conflict]
