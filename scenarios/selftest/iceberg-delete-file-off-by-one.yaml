version: 1
name: iceberg-delete-file-off-by-one
claim: A position delete file takes exactly the rows that were asked for.
clients: [iceberg-reference, iceberg-reference+delete-off-by-one]
table: {format_version: 2, features: [merge_on_read]}
setup: [append: {rows: 4}]
script: [delete: {keys: 1}, read]
require: [wrote_delete_file]
expect:
  - {kind: lost_rows, blame: client, client: iceberg-reference+delete-off-by-one}
  - {kind: resurrected_rows, blame: client, client: iceberg-reference+delete-off-by-one}
