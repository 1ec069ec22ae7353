version: 1
name: restore-from-backup
claim: A copy of a table's objects restores to exactly the rows that it had, and takes writes again. What came after it is lost, and counted.
params: {rows: 20}
table: {partition_by: [part]}
setup: [append: $rows, append: $rows]
script:
  - backup
  - append: 7
  - compact
  - restore_backup
  - {actor: afterwards, do: read}
  - {actor: afterwards, do: {append: 5}}
require: [read_succeeded, append_committed]
report: [main.rows_lost, main.offline_ms]
