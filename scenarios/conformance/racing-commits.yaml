version: 1
name: racing-commits
claim: Of two commits that race, the store or the catalog turns one away.
formats: [delta, iceberg]
setup: [append]
script:
  - {actor: a, do: append, pause: commit}
  - {actor: b, do: append}
  - {resume: a}
require: [commit_conflict]
