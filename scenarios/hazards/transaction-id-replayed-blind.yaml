version: 1
name: transaction-id-replayed-blind
claim: A transaction id stops no duplicate unless the application reads it first, and the application gets the blame.
formats: [delta]
exactly_once: true
setup: [append]
script:
  - {actor: a, do: {append: {txn: loader}}, retry: blind, inject: kill_after, at: commit}
require: [killed_after_commit, retried]
expect: [{kind: duplicate_rows, blame: application}]
