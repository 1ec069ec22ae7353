version: 1
name: oldest-restorable-version
claim: After cleanup, the oldest version whose log and files are still there really reads and restores.
params: {rows: 10}
table: {retention: 5s}
# The oldest such version is past retention, and Delta 4.4 would refuse it unseen.
settings:
  spark-delta: {spark.databricks.delta.vacuum.enforceTimeTravelWithinDeletedFileRetentionDuration: false}
setup: [append: $rows, overwrite: $rows, overwrite: $rows]
script:
  - age: 6s
  - overwrite: $rows
  - append: $rows
  - expire
  - remove_orphans
  # On a slow client only the head is still within retention, and a restore would change nothing.
  - append: $rows
  - {actor: reader, do: {read: {at: {oldest: true}}}}
  - restore: {oldest: true}
require: [used_files_removed, read_succeeded, restore_committed]
report: [main.restorable_versions, main.restorable_s]
tries: 3
