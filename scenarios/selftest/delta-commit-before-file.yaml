version: 1
name: delta-commit-before-file
claim: A writer killed just after its commit has already stored every file that the commit names.
clients: [delta-rs, delta-rs+commit-before-file]
setup: [append: {rows: 4}]
script:
  - {do: {append: {rows: 4}}, at: commit, inject: kill_after}
require: [killed_after_commit]
expect:
  - {kind: missing_file, blame: client, client: delta-rs+commit-before-file}
