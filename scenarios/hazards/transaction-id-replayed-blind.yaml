version: 1
name: transaction-id-replayed-blind
claim: A transaction id stops no duplicate unless the application reads it first, and the application gets the blame.
formats: [delta]
exactly_once: true
params: {retry: blind}
setup: [append]
script:
  - {actor: a, do: {append: {txn: loader}}, retry: $retry, inject: kill_after, at: commit}
require: [killed_after_commit]
expect: [{kind: duplicate_rows, blame: application}]
