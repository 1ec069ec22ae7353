version: 1
name: delta-table-features
claim: With all of Delta's newer features on at once, rows, changes, renamed columns and checkpoints stay right.
formats: [delta]
clients: [spark-delta@latest]
table:
  partition_by: [part]
  columns: {amount: int, seen: timestamp}
  features: [merge_on_read, change_feed, column_mapping, type_widening, v2_checkpoints, in_commit_timestamps, row_tracking]
setup: [append: 20, mark: start]
script:
  - delete: {keys: 0..3}
  - update: {keys: 2..7}
  - read_changes: {after: {mark: start}}
  - checkpoint
  - evolve_schema: {rename: {column: amount, to: total}}
  - evolve_schema: {widen: {column: total, type: long}}
  - upsert: {keys: 6..9}
  - compact
require:
  - wrote_deletion_vector
  - wrote_change_data
  - wrote_column_mapping
  - wrote_type_widening
  - wrote_v2_checkpoint
  - wrote_in_commit_timestamp
  - wrote_row_tracking
