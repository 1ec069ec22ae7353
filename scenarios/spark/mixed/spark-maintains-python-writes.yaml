version: 1
name: spark-maintains-python-writes
claim: Spark compacts, expires and cleans a table while pyiceberg writes and reads it, and no row is lost, doubled or misread.
formats: [iceberg]
clients: [spark-iceberg@latest]
params: {rounds: 12}
table: {partition_by: [part], retention: 1h}
setup: [append, overwrite, append, age: 2h]
actors:
  writer:
    client: pyiceberg@latest
    do: [append, upsert: {keys: newest 2}]
    repeat: $rounds
    every: 2s
    retry: reconcile
  reader: {client: pyiceberg@latest, do: [read], every: 1s}
  maintainer: {do: [expire, compact, remove_orphans], every: 1s}
require: [upsert_committed, read_succeeded, compaction_committed, snapshots_expired, files_removed_under_load]
tries: 3
