version: 1
name: restore-across-append
claim: A restore that an append overtakes gives exactly the rows of its target, or is refused.
setup: [append: {rows: 10}, mark: first, append: {rows: 10}]
script:
  - {actor: a, do: {restore: {mark: first}}, pause: {before: commit}}
  - {actor: b, do: append}
  - {resume: a}
require: [commit_conflict]
