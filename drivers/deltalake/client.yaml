name: deltalake
format: delta
source: pypi

# Each release gets a pyarrow of about its own age, and those before 16.1 were built for numpy 1.
releases:
  - {since: "0.16", packages: [pyarrow==15.0.2, numpy<2]}
  - {since: "0.18", packages: [pyarrow==16.1.0, numpy<2]}
  - {since: "0.20", packages: [pyarrow==18.1.0]}
  - {since: "1.1", packages: [pyarrow>=21]}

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
