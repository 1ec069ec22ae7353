version: 1
name: merge-on-read
claim: Deletes, updates and upserts that leave their files in place give the right rows, through a compaction and a cleanup.
clients: [iceberg-reference, spark-iceberg@latest, spark-delta@latest]
table: {partition_by: [part], features: [merge_on_read], retention: 1s}
setup: [append: 20]
script:
  - delete: {keys: 0..3}
  - update: {keys: 2..7}
  - upsert: {keys: 6..9}
  - read: {keys: 0..10}
  - compact
  - age: 2s
  - {do: expire, optional: true}
  - {do: remove_orphans, optional: true}
require: [wrote_merge_on_read, compaction_committed]
