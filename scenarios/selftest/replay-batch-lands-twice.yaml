version: 1
name: replay-batch-lands-twice
claim: A stream writer that looks for a batch before it writes again gets exactly-once.
clients: [iceberg-reference, iceberg-reference+blind-second-commit]
exactly_once: true
setup: [append: 4]
script:
  - {do: {append: 4}, at: commit, inject: kill_after, retry: reconcile}
  - {do: {append: 4}, at: commit, inject: reset_after, retry: reconcile}
require: [killed_after_commit, append_succeeded]
expect:
  - {kind: double_commit, blame: client, client: iceberg-reference+blind-second-commit}
  - {kind: duplicate_rows, blame: client, client: iceberg-reference+blind-second-commit}
