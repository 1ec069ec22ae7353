version: 1
name: iceberg-cleanup-after-unknown-commit
claim: An append whose commit reply is lost keeps the files that the commit names.
clients: [iceberg-reference, iceberg-reference+cleanup-after-unknown-commit]
setup: [append: {rows: 4}]
script:
  - {do: {append: {rows: 4}}, at: commit, inject: error_after}
require: [append_committed]
expect:
  - {kind: missing_file, blame: client, client: iceberg-reference+cleanup-after-unknown-commit}
