version: 1
name: iceberg-changes-skip-deletes
claim: The change feed holds the rows that a delete removed.
clients: [iceberg-reference, iceberg-reference+changes-skip-deletes]
setup: [append: {rows: 4}, delete: {keys: 0..2}]
script:
  - read_changes
require: [read_changes_succeeded]
expect:
  - {kind: wrong_read, blame: client, client: iceberg-reference+changes-skip-deletes}
