version: 1
name: hudi-writers-without-lock
claim: When Hudi writers overlap with no lock, the lost change is found, and the setup gets the blame.
clients: [hudi-reference]
formats: [hudi]
setup: [append: {rows: 6}, update: {keys: 0..2}]
script:
  - {actor: a, do: compact, pause: commit}
  - {actor: b, do: {delete: {keys: 3..5}}}
  - {resume: a}
require: [commits_overlapped]
expect:
  - {kind: resurrected_rows, blame: configuration}
