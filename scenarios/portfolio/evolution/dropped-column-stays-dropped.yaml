version: 1
name: dropped-column-stays-dropped
claim: A column that is dropped and added again brings back none of its old values.
params: {rows: 10}
table: {columns: {note: string}}
setup: [append: $rows]
script:
  # The first change keeps the schema after the drop from being one that the table has had before.
  - evolve_schema: {add: other}
  - evolve_schema: {drop: note}
  - evolve_schema: {add: {column: note, type: string}}
  - read
  - gate: {name: no old values, sql: "select key, note from main where note is not null"}
  - append: $rows
  - read
require: [evolve_schema_committed, gate_passed, read_succeeded]
