name: deltalake
format: delta
source: pypi

# Each release gets a pyarrow of about its own age, and those before 16.1 were built for numpy 1.
releases:
  - {since: "0.16", packages: [pyarrow==15.0.2, numpy<2]}
  - {since: "0.18", packages: [pyarrow==16.1.0, numpy<2]}
  - {since: "0.20", packages: [pyarrow==18.1.0]}
  - {since: "1.1", packages: [pyarrow>=21]}

calls:
  create: DeltaTable.create()
  load: DeltaTable()
  append: write_deltalake(mode="append")
  append merge_schema: write_deltalake(mode="append", schema_mode="merge")
  append txn: write_deltalake(mode="append") with app_transactions
  overwrite: write_deltalake(mode="overwrite")
  overwrite filter: write_deltalake(mode="overwrite", predicate=...)
  delete: delete()
  update: update()
  upsert: merge()
  read: to_pyarrow_dataset()
  read version: load_as_version()
  read timestamp: load_as_version(datetime)
  read sql: QueryBuilder.execute()
  read_changes: load_cdf()
  read_changes times: load_cdf(starting_timestamp=...)
  history: history()
  compact: optimize.compact()
  compact incremental: optimize.compact(min_commit_interval=...)
  compact z_order: optimize.z_order()
  compact z_order incremental: optimize.z_order(min_commit_interval=...)
  checkpoint: create_checkpoint()
  expire: cleanup_metadata()
  vacuum: vacuum()
  remove_orphans: vacuum(full=True)
  restore: restore()
  set_properties: alter.set_table_properties()
  upgrade: alter.set_table_properties() of delta.minWriterVersion
  evolve_schema: alter.add_columns()
  evolve_schema constrain: alter.add_constraint()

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
    isolation: &write-serializable {overwrite: write_serializable, delete: write_serializable, update: write_serializable, upsert: write_serializable}
    source: &delta-levels >-
      deltalake-core 1.1.5, src/table/config.rs: `delta.isolationLevel` is the level at which conflicts
      are checked. Its kernel knows each level in one spelling, with a small first letter, and takes
      any other for the default.

  - with_property: {delta.isolationLevel: snapshotIsolation}
    isolation: &snapshot {overwrite: snapshot, delete: snapshot, update: snapshot, upsert: snapshot}
    source: *delta-levels

  - before: "1.2"
    with_property: {delta.isolationLevel: WriteSerializable}
    in_any_spelling: true
    isolation: *write-serializable
    source: &earlier-delta-levels >-
      delta-io/delta-rs at python-v1.1.4, crates/core/src/table/config.rs: the level is parsed in any
      letter case, and with or without an underscore.

  - before: "1.2"
    with_property: {delta.isolationLevel: SnapshotIsolation}
    in_any_spelling: true
    isolation: *snapshot
    source: *earlier-delta-levels

  # A trial that asks for such a feature is `unsupported`, unless the release does write it.
  - ignores_features: [merge_on_read]
    source: >-
      Observed with the scenario `merge-on-read`. deltalake-core 1.1.5 and pyiceberg 0.12.0 rewrite
      files whatever the table's properties say, and iceberg 0.11.0 has no operation that removes rows.
