version: 1
name: store-keeps-condition
claim: The store refuses a conditional write of a log entry that exists.
formats: [delta]
clients: [delta-rs]
setup: [append: {rows: 4}]
script:
  - {actor: a, do: {append: {rows: 4}}, pause: commit}
  - {actor: b, do: {append: {rows: 4}}}
  - {resume: a}
require: [commit_conflict, append_succeeded]
