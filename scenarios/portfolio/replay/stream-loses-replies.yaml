version: 1
name: stream-loses-replies
claim: A stream writer whose commits fail or lose their replies, and that looks for the batch's id before it writes again, gets exactly-once.
params: {rows: 10}
for_each:
  mechanism:
    row_id: {append: {rows: $rows}}
    transaction_id: {append: {rows: $rows, txn: stream}}
    upsert_by_key: {upsert: {keys: newest 5}}
    engine_sink: {append: {rows: $rows, stream: true}}
exactly_once: true
setup: [append: $rows]
actors:
  stream: {retry: reconcile}
script:
  - {actor: stream, do: $mechanism, at: commit, inject: error_before}
  - {actor: stream, do: $mechanism, at: commit, inject: error_after}
  - {actor: stream, do: $mechanism, at: commit, inject: reset_after}
report: [faults.error_before, faults.error_after, faults.reset_after, recovery_ms]
