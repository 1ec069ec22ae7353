version: 1
name: stream-restarts
claim: A stream writer that is killed at each step of a batch and looks for the batch's id before it writes again gets exactly-once.
params: {rows: 10}
for_each:
  # The ids are those that the rows carry, or Delta's transaction ids. An upsert by key needs none.
  mechanism: [{append: {rows: $rows}}, {append: {rows: $rows, txn: stream}}, {upsert: {keys: newest 5}}]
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
report: [recovery_ms]
