version: 1
name: evolution-old-values-return
claim: A column that is dropped and added again brings back none of its old values.
clients: [iceberg-reference, iceberg-reference+reuses-field-id]
table: {columns: {note: string}}
setup: [append: 20]
script:
  - evolve_schema: {drop: note}
  - evolve_schema: {add: {column: note, type: string}}
  - gate: {name: no old values, sql: "select key, note from main where note is not null"}
require: [evolve_schema_committed]
expect:
  - {kind: gate_failed, client: iceberg-reference+reuses-field-id}
  - {kind: bad_metadata, blame: client, client: iceberg-reference+reuses-field-id}
