# What each client promises, and where it says so. Falling below a promise fails a trial.
# A reordering that no promise covers only warns. The promises are those of the default settings,
# and an entry with `with_property` replaces them in a scenario that sets such a table property.

- clients: [delta-rs, deltalake]
  isolation: {append: commit_order, overwrite: commit_order, delete: commit_order, update: commit_order, upsert: commit_order}
  source: >-
    deltalake-core 1.1.5, src/table/config.rs: without `delta.isolationLevel`, conflicts are checked
    at the default of its kernel's `IsolationLevel`. That is Serializable, documented there as a
    serial order of writes that is the order of the table's history. deltalake wraps this crate.

- clients: [delta-rs, deltalake]
  removes_orphans: [data]
  source: >-
    deltalake-core 1.1.5, src/operations/vacuum.rs: `VacuumMode::Full` removes the data files that
    the log does not name, once they are older than the retention. The default mode removes only
    files that the log once named.

# Its manual names no level for upsert. It deletes no orphans, and its expiry changes only metadata.
- clients: [pyiceberg]
  isolation: {overwrite: commit_order, delete: commit_order}
  source: >-
    apache/iceberg-python, mkdocs/docs/configuration.md, "Isolation level options": the defaults of
    `write.delete.isolation-level` and `write.update.isolation-level` are serializable. Releases
    before 0.12 have no such setting, and refuse a commit whose branch has moved.

# iceberg-rust 0.11.0 documents no level of its own, and its only write is an append. It deletes no
# orphans: src/transaction/expire_snapshots.rs says that expiry leaves every file in place.
- clients: [pyiceberg, iceberg-rust]
  isolation: {append: commit_order}
  source: >-
    iceberg.apache.org/docs/latest/reliability: a table's changes form one linear history of atomic
    commits, which that page calls serializable isolation.

- clients: [iceberg-reference]
  isolation: {append: commit_order, overwrite: commit_order, delete: commit_order, update: commit_order, upsert: commit_order, restore: commit_order}
  removes_orphans: [data, delete_file, manifest]
  source: It is lakequake's own client, and redoes an operation on the new head after a conflict.

- clients: [spark-iceberg]
  isolation: {append: commit_order, delete: commit_order, update: commit_order, upsert: commit_order}
  source: >-
    apache/iceberg, docs/docs/configuration.md: the defaults of `write.delete.isolation-level`,
    `write.update.isolation-level` and `write.merge.isolation-level` are serializable. An overwrite
    has no level unless it is given the write option `isolation-level`.

- clients: [spark-iceberg]
  removes_orphans: [data, delete_file, manifest]
  source: >-
    apache/iceberg, docs/docs/spark-procedures.md: `remove_orphan_files` removes the files that no
    metadata file of the table refers to.

- clients: [spark-delta]
  isolation: {append: commit_order, overwrite: commit_order, delete: commit_order, update: commit_order, upsert: commit_order}
  source: >-
    delta-io/delta, DeltaConfig.scala: `delta.isolationLevel` is Serializable, and can be nothing else.
    docs/src/content/docs/delta-storage.mdx limits this on S3 to the writes of one driver.

- clients: [spark-delta]
  removes_orphans: [data, delete_file]
  source: >-
    delta-io/delta, docs/src/content/docs/delta-utility/index.mdx: `VACUUM` removes the files that the
    table does not refer to and that are older than the retention.

- clients: [spark-hudi]
  isolation: {append: snapshot, overwrite: snapshot, delete: snapshot, update: snapshot, upsert: snapshot}
  single_writer_with: {hoodie.write.concurrency.mode: single_writer}
  source: >-
    hudi.apache.org/docs/concurrency_control: writers, table services and readers have snapshot
    isolation. Several writers need optimistic concurrency control and a lock provider, and two of
    them conflict only if they change the same file.

- clients: [spark-hudi]
  removes_orphans: [data]
  source: >-
    Hudi 1.2.0, HoodieFailedWritesCleaningPolicy.java: under the policy LAZY, the cleaner rolls back
    a failed write once its heartbeat has expired.

- clients: [spark-iceberg]
  with_property: {write.delete.isolation-level: snapshot}
  in_any_spelling: true
  isolation: {delete: snapshot}
  source: &iceberg-levels >-
    apache/iceberg, docs/docs/configuration.md: each of these properties is serializable or snapshot.

- clients: [spark-iceberg]
  with_property: {write.update.isolation-level: snapshot}
  in_any_spelling: true
  isolation: {update: snapshot}
  source: *iceberg-levels

- clients: [spark-iceberg]
  with_property: {write.merge.isolation-level: snapshot}
  in_any_spelling: true
  isolation: {upsert: snapshot}
  source: *iceberg-levels

- clients: [pyiceberg]
  with_property: {write.delete.isolation-level: snapshot}
  isolation: {delete: snapshot}
  source: &pyiceberg-levels >-
    apache/iceberg-python, mkdocs/docs/configuration.md, "Isolation level options": the first property
    is for deletes, and the second for overwrites. pyiceberg/table/metadata.py takes no other spelling.

- clients: [pyiceberg]
  with_property: {write.update.isolation-level: snapshot}
  isolation: {overwrite: snapshot}
  source: *pyiceberg-levels

- clients: [delta-rs, deltalake]
  with_property: {delta.isolationLevel: writeSerializable}
  isolation: &write-serializable {overwrite: write_serializable, delete: write_serializable, update: write_serializable, upsert: write_serializable}
  source: &delta-levels >-
    deltalake-core 1.1.5, src/table/config.rs: `delta.isolationLevel` is the level at which conflicts
    are checked. Its kernel knows each level in one spelling, with a small first letter, and takes
    any other for the default.

- clients: [delta-rs, deltalake]
  with_property: {delta.isolationLevel: snapshotIsolation}
  isolation: &snapshot {overwrite: snapshot, delete: snapshot, update: snapshot, upsert: snapshot}
  source: *delta-levels

- clients: [deltalake]
  before: "1.2"
  with_property: {delta.isolationLevel: WriteSerializable}
  in_any_spelling: true
  isolation: *write-serializable
  source: &earlier-delta-levels >-
    delta-io/delta-rs at python-v1.1.4, crates/core/src/table/config.rs: the level is parsed in any
    letter case, and with or without an underscore.

- clients: [deltalake]
  before: "1.2"
  with_property: {delta.isolationLevel: SnapshotIsolation}
  in_any_spelling: true
  isolation: *snapshot
  source: *earlier-delta-levels

# A trial that asks for such a feature is `unsupported`, unless the release does write it.
- clients: [delta-rs, deltalake, pyiceberg, iceberg-rust]
  ignores_features: [merge_on_read]
  source: >-
    Observed with the scenario `merge-on-read`. deltalake-core 1.1.5 and pyiceberg 0.12.0 rewrite
    files whatever the table's properties say, and iceberg 0.11.0 has no operation that removes rows.
