version: 1
name: pipelines-delete-never-arrives
claim: A delete in one layer reaches the next through the change feed.
clients: [iceberg-reference, iceberg-reference+changes-skip-deletes]
tables: {bronze: {features: [change_feed]}, silver: {}}
setup: [append: 6]
script:
  - {table: silver, do: {derive: {from: bronze, sql: "select key, part from input"}}}
  - delete: {keys: 0..2}
  - {table: silver, do: {derive: {from: bronze, write: delete, sql: select key from input where change < 0}}}
  - gate: {name: silver has only rows of bronze, sql: select key from silver except select key from bronze}
require: [read_changes_succeeded]
expect:
  - {kind: wrong_read, blame: client, client: iceberg-reference+changes-skip-deletes}
  - {kind: gate_failed, client: iceberg-reference+changes-skip-deletes}
