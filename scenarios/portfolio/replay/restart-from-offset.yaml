version: 1
name: restart-from-offset
claim: A stream writer that keeps its offset outside the table, and is killed at each step, replays a batch; upserts by key then give exactly-once.
params: {records: 30, batch: 10}
source: {records: $records}
table: {columns: {amount: long}}
exactly_once: true
script:
  - do: &batch {derive: {from: source, batch: $batch, write: upsert, sql: "select seq as key, amount from input"}}
  - {do: *batch, at: data, inject: kill_after}
  - {do: *batch, at: commit, inject: kill_before}
  - {do: *batch, at: commit, inject: kill_after}
  - do: *batch
  - do: *batch
finally:
  - gate:
      name: each record is there once
      sql: >-
        select key, amount, sum(side) as surplus
        from (select key, amount, 1 as side from main union all select seq, amount, -1 from source)
        group by key, amount having sum(side) <> 0
require: [killed_after_commit, gate_passed]
report: [faults.kill_before, faults.kill_after]
