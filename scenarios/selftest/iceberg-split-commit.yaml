version: 1
name: iceberg-split-commit
claim: An overwrite removes the old rows and adds the new ones in one commit.
clients: [iceberg-reference, iceberg-reference+split-commit]
setup: [append: {rows: 4}]
script:
  - overwrite: {rows: 4}
require: [overwrite_committed]
expect:
  - {kind: partial_commit, blame: client, client: iceberg-reference+split-commit}
  - {kind: double_commit, blame: client, client: iceberg-reference+split-commit}
