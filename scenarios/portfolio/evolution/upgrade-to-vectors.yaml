version: 1
name: upgrade-to-vectors
claim: An upgrade to Iceberg's format 3 under load loses no row, and brings back none that a delete file took.
formats: [iceberg]
params: {rows: 10}
table: {format_version: 2, features: [merge_on_read]}
setup: [append: $rows, append: $rows, delete: {keys: 0..2}]
actors:
  writer: {do: [append: $rows], repeat: 3, retry: reconcile}
  reader: {do: [read], repeat: 3}
script:
  - {actor: old_reader, do: load}
  # It has written a position delete file, which the table is about to forbid.
  - {actor: old_writer, do: {delete: {keys: 2..4}}, pause: commit, retry: reconcile}
  - {actor: admin, do: {upgrade: 3}, retry: reconcile}
  - resume: old_writer
  - {actor: admin, do: {update: {keys: 4..6}}, retry: reconcile}
  - {actor: old_reader, do: read}
finally: [compact, read]
require: [wrote_delete_file, upgrade_committed, wrote_deletion_vector, wrote_row_lineage]
