version: 1
name: two-overwrites-both-stay
claim: Of two overwrites of a whole table that overlap, only one leaves its rows.
params: {first: load}
setup: [$first]
script:
  - {actor: a, do: overwrite, pause: {before: commit}}
  - {actor: b, do: overwrite}
  - {resume: a}
require: [overwrite_committed, commit_conflict]
