version: 1
name: write-across-compaction
claim: A delete or an update whose files are compacted while it runs takes full effect, or is refused.
for_each: {op: [delete, update]}
setup: [append: {rows: 10}, append: {rows: 10}]
script:
  - {actor: a, do: {$op: {keys: 1 2}}, pause: {before: commit}}
  - {actor: b, do: compact}
  - {resume: a}
require: [compaction_committed, commit_conflict]
