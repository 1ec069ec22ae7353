version: 1
name: crashes-half-an-overwrite
claim: An overwrite that is killed just after a commit is published whole.
clients: [iceberg-reference, iceberg-reference+split-commit]
setup: [append: 8]
script:
  - {do: {overwrite: {keys: 0..3}}, at: commit, inject: kill_after}
require: [killed_after_commit]
expect:
  - {kind: partial_commit, blame: client, client: iceberg-reference+split-commit}
