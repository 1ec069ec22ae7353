version: 1
name: every-key-of-pipelines
claim: "A stored scenario loses nothing."
clients: [iceberg-reference]
seed: 7
tables: {bronze: {columns: {amount: long}}, silver: {}, columns: {}}
source: {records: 30, entities: 5, duplicates: 0.1, late: 0.2, deletes: 0.3, invalid: 0.4}
setup: [checkpoint]
script:
  - {derive: {from: source, sql: "select seq as key, amount from input", by: changes, write: append, batch: 5}}
  - {do: {derive: {from: bronze, sql: "select key from input", by: appends, write: upsert}}, table: silver}
  - {do: {derive: {from: bronze, sql: "select key from input", by: whole, write: overwrite}}, table: silver}
  - {derive: {from: silver, sql: "select key from target", by: changes, write: delete}}
  - {gate: {name: plain, sql: "select key from silver", level: warn}}
  - {gate: {name: guard, sql: "select seq from source", level: block, branch: audit, then: [{append: {rows: 1}}, {do: read, table: silver}], otherwise: [read]}}
  - {erasure: "0..5"}
  - lose_catalog
  - register
  - backup
  - restore_backup
faults:
  - {inject: {fault: restart, for: "2s"}, at: commit, table: silver, skip: 0}
report: ["silver.lag_ms", cost]
thresholds: {"bronze.files": {at_most: 9, at_least: 0.5, below: "silver.files"}}
rates: {per_1000_reads: 0.0004, per_1000_writes: 0.005, per_1000_lists: 0.005, per_1000_deletes: 0.0, per_gib_read: 0.09, per_gib_written: 1.5}
