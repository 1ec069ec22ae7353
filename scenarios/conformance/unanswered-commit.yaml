version: 1
name: unanswered-commit
claim: A commit that lands and gets no reply is not reported as refused.
setup: [append]
script:
  - {do: append, inject: reset_after, at: commit}
require: [append_committed]
