version: 1
name: iceberg-blind-second-commit
claim: An append whose commit reply is lost commits its files once.
clients: [iceberg-reference, iceberg-reference+blind-second-commit]
setup: [append: {rows: 4}]
script:
  - {do: {append: {rows: 4}}, at: commit, inject: error_after}
require: [append_committed]
expect:
  - {kind: double_commit, blame: client, client: iceberg-reference+blind-second-commit}
  - {kind: duplicate_rows, blame: client, client: iceberg-reference+blind-second-commit}
