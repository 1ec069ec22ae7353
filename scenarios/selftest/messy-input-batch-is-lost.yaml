version: 1
name: messy-input-batch-is-lost
claim: Late and doubled change records are all there once, though a commit fails.
clients: [iceberg-reference, iceberg-reference+false-ack]
source: {records: 20, late: 0.3, duplicates: 0.2}
table: {columns: {amount: long}}
script:
  - do: &load
      derive: {from: source, batch: 8, sql: "select distinct seq as key, amount from input where seq not in (select key from target)"}
  - {do: *load, at: commit, inject: error_before, retry: reconcile}
  - gate:
      name: each record is there
      sql: select seq, amount from source except select key, amount from main
require: [append_committed]
expect:
  - {kind: false_success, blame: client, client: iceberg-reference+false-ack}
  - {kind: gate_failed, client: iceberg-reference+false-ack}
