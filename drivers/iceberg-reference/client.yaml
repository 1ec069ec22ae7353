name: iceberg-reference
format: iceberg
source: builtin
stands_in: true

defects:
  - commit-before-file
  - unconditional-commit
  - blind-second-commit
  - refusal-after-commit
  - false-ack
  - cleanup-after-unknown-commit
  - compaction-drops-file
  - compaction-ignores-delete
  - compaction-keeps-files
  - compaction-misses-deletes
  - compaction-renumbers-rows
  - delete-off-by-one
  - vector-forgets-deletes
  - read-ignores-deletes
  - cleanup-takes-delete-files
  - expire-live-file
  - expire-drops-tag
  - expire-young-snapshots
  - cleanup-no-age-guard
  - cleanup-leaks
  - partial-read
  - read-skips-missing-file
  - restore-off-by-one
  - wrong-statistics
  - split-commit
  - lost-update
  - write-skew
  - write-drops-property
  - reuses-field-id
  - history-omits-version
  - changes-skip-deletes
  - cuts-upper-bound
  - hides-nulls
  - renumbers-files
  - create-ignores-partitioning
  - create-ignores-version
  - delete-fails
  - stale-delete-fails
  - looking-back-fails
  - update-dies
  - compaction-hangs
  - cuts-microseconds
  - fields-by-position
  - rounds-misfits
  - ignores-required
  - filter-takes-nan-for-zero
  - delete-takes-unknown
  - update-sees-own-values
  - merge-doubles-rows
  - transaction-overlooks-itself
  - fast-forward-diverges
  - limits-each-file
  - counts-whole-files

promises:
  - isolation: {append: commit_order, overwrite: commit_order, delete: commit_order, update: commit_order, upsert: commit_order, restore: commit_order}
    removes_orphans: [data, delete_file, manifest]
    source: It is lakequake's own client, and redoes an operation on the new head after a conflict.

  - one_engine: true
    source: Its reads and its writes share `evaluate.rs`.
