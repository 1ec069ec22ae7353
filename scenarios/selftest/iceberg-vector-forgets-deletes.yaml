version: 1
name: iceberg-vector-forgets-deletes
claim: A second deletion vector for a file keeps the rows of the first one deleted.
clients: [iceberg-reference, iceberg-reference+vector-forgets-deletes]
table: {format_version: 3, features: [merge_on_read]}
setup: [append: {rows: 4}]
script: [delete: {keys: 1}, delete: {keys: 2}, read]
require: [wrote_deletion_vector]
expect:
  - {kind: resurrected_rows, blame: client, client: iceberg-reference+vector-forgets-deletes}
