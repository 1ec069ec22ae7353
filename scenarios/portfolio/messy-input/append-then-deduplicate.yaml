version: 1
name: append-then-deduplicate
claim: Change records that are only appended, across crashes, are all there once, so a reader can work out the source's truth.
params: {records: 60, entities: 12, batch: 20, rounds: 3}
source: {records: $records, entities: $entities, late: 0.3, duplicates: 0.2, deletes: 0.15}
table: {columns: {entity: long, amount: long, deleted: boolean}}
actors:
  loader:
    repeat: $rounds
    retry: reconcile
    do:
      derive: &load
        from: source
        batch: $batch
        sql: select distinct seq as key, entity, amount, deleted from input where seq not in (select key from target)
faults:
  - {at: commit, inject: kill_before}
  - {at: commit, skip: 1, inject: kill_after}
finally:
  - derive: {<<: *load, batch: 2_000_000}
  - gate:
      name: each record is there once
      sql: >-
        select key, entity, amount, deleted, sum(side) as surplus
        from (select key, entity, amount, deleted, 1 as side from main
              union all select distinct seq, entity, amount, deleted, -1 from source)
        group by key, entity, amount, deleted having sum(side) <> 0
require: [append_committed, killed_after_commit, gate_passed]
