version: 1
name: iceberg-refusal-after-commit
claim: An append whose commit reply is lost does not claim that nothing was committed.
clients: [iceberg-reference, iceberg-reference+refusal-after-commit]
setup: [append: {rows: 4}]
script:
  - {do: {append: {rows: 4}}, at: commit, inject: error_after}
require: [append_committed]
expect:
  - {kind: false_failure, blame: client, client: iceberg-reference+refusal-after-commit}
