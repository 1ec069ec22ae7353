version: 1
name: append-only-layers
claim: With appends alone, and across crashes of each stage, each source record ends in exactly one of silver and quarantine.
params: {records: 40, batch: 20}
source: {records: $records, late: 0.2, duplicates: 0.2, invalid: 0.2}
tables:
  bronze: {features: [change_feed], columns: {seq: long, amount: long}}
  silver: {columns: {amount: long}}
  quarantine: {columns: {amount: long}}
# A stage that starts over leaves out the keys that its table has already.
script:
  - &ingest
    actor: ingest
    do: {derive: &load {from: source, batch: $batch, sql: "select delivery as key, seq, amount from input where delivery not in (select key from target)"}}
  - &clean
    actor: clean
    table: silver
    do: {derive: {from: bronze, by: appends, sql: "select distinct seq as key, amount from input where amount > 0 and seq not in (select key from target)"}}
  - &quarantine
    actor: clean
    table: quarantine
    do: {derive: {from: bronze, by: appends, sql: "select distinct seq as key, amount from input where amount <= 0 and seq not in (select key from target)"}}
  - *ingest
  - *ingest
  - *clean
  - *quarantine
faults:
  - {table: bronze, at: commit, skip: 1, inject: kill_after}
  - {table: silver, at: commit, inject: kill_after}
  - {table: quarantine, at: commit, inject: kill_before}
finally:
  - derive: {<<: *load, batch: 2_000_000}
  - *clean
  - *quarantine
  - gate:
      name: each record is in exactly one of silver and quarantine
      sql: >-
        select key, is_valid, sum(side) as surplus
        from (select key, amount, true as is_valid, 1 as side from silver
              union all select key, amount, false, 1 from quarantine
              union all select distinct seq, amount, amount > 0, -1 from source)
        group by key, amount, is_valid having sum(side) <> 0
  - gate:
      name: few records are invalid
      level: warn
      sql: select count(*) from quarantine having count(*) > (select count(*) from silver)
require: [killed_after_commit, killed_with_files_written, gate_passed]
report: [bronze.lag_ms, silver.lag_ms]
tries: 3
