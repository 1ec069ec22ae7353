version: 1
name: iceberg-read-ignores-deletes
claim: A read applies delete files and deletion vectors.
clients: [iceberg-reference, iceberg-reference+read-ignores-deletes]
for_each: {format: [2, 3]}
table: {format_version: $format, features: [merge_on_read]}
setup: [append: {rows: 4}]
script: [delete: {keys: 1}, read]
require: [wrote_merge_on_read]
expect:
  - {kind: wrong_read, blame: client, client: iceberg-reference+read-ignores-deletes}
