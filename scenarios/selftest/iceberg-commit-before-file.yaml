version: 1
name: iceberg-commit-before-file
claim: A writer killed just after its commit has already stored every file that the commit names.
clients: [iceberg-reference, iceberg-reference+commit-before-file]
setup: [append: {rows: 4}]
script:
  - {do: {append: {rows: 4}}, at: commit, inject: kill_after}
require: [killed_after_commit]
expect:
  - {kind: missing_file, blame: client, client: iceberg-reference+commit-before-file}
