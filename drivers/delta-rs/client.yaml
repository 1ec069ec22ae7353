name: delta-rs
format: delta
source: builtin
is_default: true

defects:
  - unconditional-commit
  - commit-before-file
  - false-ack
  - vacuum-no-age-guard
  - vacuum-leaks
  - vacuum-live-file
  - partial-read
  - checkpoint-drops-file
  - checkpoint-drops-tombstones
  - checkpoint-false-statistics
  - restore-keeps-metadata
  - changes-hide-updates
  - changes-misnumbered
  - changes-ignore-end
  - log-cleanup-too-eager
  - stuck-after-crash

calls:
  append: write() with SaveMode::Append
  overwrite: write() with SaveMode::Overwrite
  delete: delete()
  update: update()
  upsert: merge()
  read_changes: scan_cdf()
  compact: optimize()
  compact incremental: optimize().with_min_commit_interval()
  compact z_order: optimize() with OptimizeType::ZOrder
  compact z_order incremental: optimize().with_min_commit_interval() with OptimizeType::ZOrder
  vacuum: vacuum()
  remove_orphans: vacuum() with VacuumMode::Full
  restore: restore()

promises:
  - isolation: {append: commit_order, overwrite: commit_order, delete: commit_order, update: commit_order, upsert: commit_order}
    source: >-
      deltalake-core 1.1.5, src/table/config.rs: without `delta.isolationLevel`, conflicts are checked
      at the default of its kernel's `IsolationLevel`. That is Serializable, documented there as a
      serial order of writes that is the order of the table's history. deltalake wraps this crate.

  - removes_orphans: [data]
    source: >-
      deltalake-core 1.1.5, src/operations/vacuum.rs: `VacuumMode::Full` removes the data files that
      the log does not name, once they are older than the retention. The default mode removes only
      files that the log once named.

  - with_property: {delta.isolationLevel: writeSerializable}
    isolation: {overwrite: write_serializable, delete: write_serializable, update: write_serializable, upsert: write_serializable}
    source: &delta-levels >-
      deltalake-core 1.1.5, src/table/config.rs: `delta.isolationLevel` is the level at which conflicts
      are checked. Its kernel knows each level in one spelling, with a small first letter, and takes
      any other for the default.

  - with_property: {delta.isolationLevel: snapshotIsolation}
    isolation: {overwrite: snapshot, delete: snapshot, update: snapshot, upsert: snapshot}
    source: *delta-levels

  # A trial that asks for such a feature is `unsupported`, unless the release does write it.
  - ignores_features: [merge_on_read]
    source: >-
      Observed with the scenario `merge-on-read`. deltalake-core 1.1.5 and pyiceberg 0.12.0 rewrite
      files whatever the table's properties say, and iceberg 0.11.0 has no operation that removes rows.

  - one_engine: true
    source: deltalake-core 1.1.5 plans its scans, deletes, updates and merges with DataFusion.
