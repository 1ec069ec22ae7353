version: 1
name: late-commit-after-retry
claim: A commit that lands after its client has given up doubles the rows that the application sends again, and the application gets the blame.
exactly_once: true
setup: [append]
script:
  - {actor: a, do: append, retry: blind, inject: deliver_late, at: commit}
require: [retried]
expect: [{kind: duplicate_rows, blame: application}]
