version: 1
name: backfill-beside-ingest
claim: A large backfill and live ingest into one table lose and double no row of each other's.
params: {batches: 2, rows: 5_000, live_every: 300ms, deadline: 15m}
table: {partition_by: [part]}
exactly_once: true
deadline: $deadline
actors:
  backfill: {do: [append: {rows: $rows, part: history}], repeat: $batches, retry: reconcile}
  live: {do: [append: {rows: 5, part: today}], every: $live_every, retry: reconcile}
faults:
  - {actor: backfill, at: commit, inject: kill_before}
require: [append_committed, killed_with_files_written]
report: [live.longest_wait_ms, backfill.longest_wait_ms, main.bytes]
