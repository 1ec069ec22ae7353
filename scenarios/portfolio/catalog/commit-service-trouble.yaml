version: 1
name: commit-service-trouble
claim: No acknowledged commit is lost while the service that takes commits is down, restarts or throttles.
# That service is the catalog for Iceberg, and the store for Delta.
params: {writers: 2, rounds: 3, rows: 5, down: 1s, read_every: 700ms}
for_each:
  trouble: {outage: {fault: outage, for: $down}, restart: {fault: restart, for: $down}, throttling: throttle}
setup: [append: $rows]
actors:
  writer: {count: $writers, do: [append: {rows: $rows}], repeat: $rounds, retry: reconcile}
  reader: {do: [read], every: $read_every}
faults:
  - {actor: writer, at: commit, skip: 1, inject: $trouble}
require: [append_committed, read_succeeded]
report: [recovery_ms, append.failures, append.retries]
