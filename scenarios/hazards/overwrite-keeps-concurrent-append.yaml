version: 1
name: overwrite-keeps-concurrent-append
claim: An overwrite keeps the rows of an append that committed just before it, as if the append had come later.
formats: [delta]
setup: [append]
script:
  - {actor: a, do: overwrite, pause: commit}
  - {actor: b, do: append}
  - {resume: a}
require: [commit_conflict, append_committed]
expect: [{kind: isolation, blame: client}]
