version: 1
name: iceberg-cleanup-takes-delete-files
claim: Orphan removal leaves the delete files and deletion vectors that the table needs.
clients: [iceberg-reference, iceberg-reference+cleanup-takes-delete-files]
for_each: {format: [2, 3]}
table: {format_version: $format, features: [merge_on_read], retention: 1h}
setup: [append: {rows: 4}]
script: [delete: {keys: 1}, age: 2h, remove_orphans]
require: [wrote_merge_on_read, remove_orphans_succeeded]
expect:
  - {kind: missing_file, blame: client, client: iceberg-reference+cleanup-takes-delete-files}
