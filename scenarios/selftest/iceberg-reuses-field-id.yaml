version: 1
name: iceberg-reuses-field-id
claim: A column that is dropped and added again is a new column, without the old values.
clients: [iceberg-reference, iceberg-reference+reuses-field-id]
table: {columns: {extra: long}}
setup: [append: {rows: 4}, evolve_schema: {drop: extra}]
script:
  - evolve_schema: {add: {column: extra}}
require: [evolve_schema_committed]
expect:
  - {kind: bad_metadata, blame: client, client: iceberg-reference+reuses-field-id}
