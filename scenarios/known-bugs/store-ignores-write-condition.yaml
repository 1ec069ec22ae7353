version: 1
name: store-ignores-write-condition
claim: Of two writers that create the same log entry, the store accepts one, and both appends survive.
formats: [delta]
setup: [append]
script:
  - {actor: a, do: append, pause: commit}
  - {actor: b, do: append}
  - {resume: a}
require: [append_committed, commits_overlapped]
