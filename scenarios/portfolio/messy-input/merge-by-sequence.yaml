version: 1
name: merge-by-sequence
claim: Late, doubled, reordered, corrected and deleted change records, merged by key and sequence across crashes, leave the source's truth.
params: {records: 60, entities: 12, batch: 20, rounds: 3}
source: {records: $records, entities: $entities, late: 0.3, duplicates: 0.2, deletes: 0.15}
table: {columns: {seq: long, amount: long, deleted: boolean}}
actors:
  merger:
    repeat: $rounds
    retry: reconcile
    do:
      # A delete stays as a tombstone, so that a late record cannot bring its entity back.
      derive: &merge
        from: source
        batch: $batch
        write: upsert
        sql: >-
          select entity as key, newest.seq, newest.amount, newest.deleted
          from (select *, row_number() over (partition by entity order by seq desc) as place from input) newest
          left join target on target.key = newest.entity
          where place = 1 and (target.seq is null or newest.seq > target.seq)
faults:
  - {at: commit, skip: 1, inject: kill_before}
  - {at: commit, skip: 1, inject: kill_after}
finally:
  - derive: {<<: *merge, batch: 2_000_000}
  - derive: {from: main, by: whole, write: delete, sql: select key from input where deleted}
  - gate:
      name: the table equals the source's truth
      sql: >-
        with truth as (
          select distinct entity as key, seq, amount from source
          where not deleted and seq in (select max(seq) from source group by entity))
        select key, seq, amount, sum(side) as surplus
        from (select key, seq, amount, 1 as side from main union all select key, seq, amount, -1 from truth)
        group by key, seq, amount having sum(side) <> 0
require: [upsert_committed, upsert_killed, gate_passed]
tries: 3
