version: 1
name: stream-commit-lands-late
claim: If a commit lands after the writer has looked for it, only the application's own retry can double the batch. A warning shows each mechanism that lets it.
params: {rows: 10}
for_each:
  mechanism:
    row_id: {append: {rows: $rows}}
    transaction_id: {append: {rows: $rows, txn: stream}}
    upsert_by_key: {upsert: {keys: newest 5}}
    engine_sink: {append: {rows: $rows, stream: true}}
setup: [append: $rows]
script:
  - {actor: stream, do: $mechanism, at: commit, inject: deliver_late, retry: reconcile}
report: [faults.deliver_late]
