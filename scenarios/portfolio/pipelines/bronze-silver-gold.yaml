version: 1
name: bronze-silver-gold
claim: Across crashes of every stage, each layer agrees with its source, and each source record ends in exactly one of silver and quarantine.
params: {records: 60, batch: 20}
source: {records: $records, entities: 5, late: 0.2, duplicates: 0.2, invalid: 0.2}
tables:
  bronze: {features: [change_feed], columns: {seq: long, entity: long, amount: long}}
  silver: {columns: {entity: long, amount: long}}
  quarantine: {columns: {entity: long, amount: long}}
  gold: {columns: {total: long, records: long}}
# The ingest retries. The later stages do not: after a crash they start over from their offset.
actors:
  ingest: {retry: reconcile}
  clean: {}
  aggregate: {}
script:
  - &ingest
    actor: ingest
    table: bronze
    do: {derive: &load {from: source, batch: $batch, sql: "select delivery as key, seq, entity, amount from input"}}
  - &clean
    actor: clean
    table: silver
    do: {derive: {from: bronze, write: upsert, sql: "select distinct seq as key, entity, amount from input where amount > 0"}}
  - &quarantine
    actor: clean
    table: quarantine
    do: {derive: {from: bronze, write: upsert, sql: "select distinct seq as key, entity, amount from input where amount <= 0"}}
  - &aggregate
    actor: aggregate
    table: gold
    do: {derive: {from: silver, by: whole, write: overwrite, sql: "select entity as key, sum(amount) as total, count(*) as records from input group by entity"}}
  - *ingest
  - *clean
  - *quarantine
  - *aggregate
  - *ingest
  - *clean
faults:
  - {table: bronze, at: commit, skip: 1, inject: kill_after}
  - {table: silver, at: commit, inject: kill_after}
  - {table: quarantine, at: commit, inject: kill_before}
  - {table: gold, at: commit, inject: kill_before}
finally:
  - {table: bronze, do: {derive: {<<: *load, batch: 2_000_000}}}
  - *clean
  - *quarantine
  - *aggregate
  - gate:
      name: bronze equals the source
      sql: >-
        select key, sum(side) as surplus
        from (select key, seq, entity, amount, 1 as side from bronze
              union all select delivery, seq, entity, amount, -1 from source)
        group by key, seq, entity, amount having sum(side) <> 0
  - gate:
      name: each record is in exactly one of silver and quarantine
      sql: >-
        select key, is_valid, sum(side) as surplus
        from (select key, entity, amount, true as is_valid, 1 as side from silver
              union all select key, entity, amount, false, 1 from quarantine
              union all select distinct seq, entity, amount, amount > 0, -1 from source)
        group by key, entity, amount, is_valid having sum(side) <> 0
  - gate:
      name: gold equals the totals of silver
      sql: >-
        select key, sum(side) as surplus
        from (select key, total, records, 1 as side from gold
              union all select entity, sum(amount), count(*), -1 from silver group by entity)
        group by key, total, records having sum(side) <> 0
require: [killed_after_commit, killed_with_files_written, gate_passed]
report: [bronze.lag_ms, silver.lag_ms, gold.lag_ms]
tries: 3
