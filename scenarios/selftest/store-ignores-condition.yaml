version: 1
name: store-ignores-condition
claim: A store that lets a conditional write replace a log entry gets the blame, and the client does not.
formats: [delta]
clients: [delta-rs]
setup: [append: {rows: 4}]
script:
  - {actor: a, do: {append: {rows: 4}}, pause: commit}
  - {actor: b, do: {append: {rows: 4}}}
  - {resume: a, inject: ignore_condition}
require: [append_succeeded]
expect:
  - {kind: store_contract, blame: store}
  - {kind: lost_version, blame: store}
