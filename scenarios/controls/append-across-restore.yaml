version: 1
name: append-across-restore
claim: An append that a restore overtakes adds its rows to the restored ones, or is refused.
setup: [append: {rows: 10}, mark: first, append: {rows: 10}]
script:
  - {actor: a, do: append, pause: {before: commit}}
  - {actor: b, do: {restore: {mark: first}}}
  - {resume: a}
require: [restore_committed, commit_conflict]
