# What each client promises, and where it says so. Falling below a promise fails a trial.
# A reordering that no promise covers only warns.

- clients: [delta-rs, deltalake]
  isolation: {append: commit_order, overwrite: commit_order, delete: commit_order, update: commit_order, upsert: commit_order}
  source: >-
    deltalake-core, src/table/config.rs: the default of `delta.isolationLevel` is Serializable.

- clients: [delta-rs, deltalake]
  removes_orphans: [data]
  source: >-
    deltalake-core, src/operations/vacuum.rs: a full vacuum removes data files that the log does not name.

- clients: [iceberg-reference]
  isolation: {append: commit_order, overwrite: commit_order, delete: commit_order, update: commit_order, upsert: commit_order, restore: commit_order}
  removes_orphans: [data, manifest]
  source: It is lakequake's own client, and redoes an operation on the new head after a conflict.
