version: 1
name: append-with-txn
claim: An application that checks its transaction id does not repeat an append that landed.
formats: [delta]
setup: [append]
script:
  - {do: {append: {txn: loader}}, retry: reconcile, inject: kill_after, at: commit}
require: [killed_after_commit, retried]
