version: 1
name: old-reader-meets-vectors
claim: A reader from before deletion vectors refuses a table that has gained them, and never returns their rows.
formats: [delta, iceberg]
clients: [iceberg-reference, spark-delta@latest]
table: {format_version: {delta: 2, iceberg: 2}}
setup: [append]
actors:
  old: {client: {delta: deltalake@0.25.5, iceberg: pyiceberg@0.7.1}, outdated: true}
  stale: {client: {delta: deltalake@0.25.5, iceberg: pyiceberg@0.7.1}, outdated: true}
script:
  - {actor: old, do: read}
  - {actor: stale, do: load}
  - upgrade: {delta: 7, iceberg: 3}
  # Each format ignores the other's property.
  - set_properties: {delta.enableDeletionVectors: true, write.delete.mode: merge-on-read}
  - delete: {keys: 0..3}
  - {actor: old, do: read, optional: true}
  - {actor: stale, do: read, optional: true}
require: [read_succeeded, wrote_deletion_vector, outdated_reader_refused]
