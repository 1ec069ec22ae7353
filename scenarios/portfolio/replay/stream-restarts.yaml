version: 1
name: stream-restarts
claim: A stream writer that is killed at each step of a batch and looks for the batch's id before it writes again gets exactly-once.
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
  - {actor: stream, do: $mechanism, at: data, inject: kill_before}
  - {actor: stream, do: $mechanism, at: data, inject: kill_after}
  - {actor: stream, do: $mechanism, at: commit, inject: kill_before}
  - {actor: stream, do: $mechanism, at: commit, inject: kill_after}
require: [killed_with_files_written, killed_after_commit, retried]
report: [faults.kill_before, faults.kill_after, recovery_ms]
