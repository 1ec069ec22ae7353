name: iceberg-rust
format: iceberg
source: builtin
is_default: true

calls:
  append: fast_append()
  read: scan()
  expire: expire_snapshots()
  evolve_schema: update_schema()
  upgrade: upgrade_table_version()

promises:
  # iceberg-rust 0.11.0 documents no level of its own, and its only write is an append. It deletes no
  # orphans: src/transaction/expire_snapshots.rs says that expiry leaves every file in place.
  - isolation: {append: commit_order}
    source: >-
      iceberg.apache.org/docs/latest/reliability: a table's changes form one linear history of atomic
      commits, which that page calls serializable isolation.

  # A trial that asks for such a feature is `unsupported`, unless the release does write it.
  - ignores_features: [merge_on_read]
    source: >-
      Observed with the scenario `merge-on-read`. deltalake-core 1.1.5 and pyiceberg 0.12.0 rewrite
      files whatever the table's properties say, and iceberg 0.11.0 has no operation that removes rows.
