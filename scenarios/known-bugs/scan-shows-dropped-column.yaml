version: 1
name: scan-shows-dropped-column
claim: A read of the current table has its current columns, so a column that is dropped and added again is empty.
params: {then: load}
table: {columns: {note: string}}
setup: [append: 20]
script:
  - evolve_schema: {add: other}
  - evolve_schema: {drop: note}
  - evolve_schema: {add: {column: note, type: string}}
  - {actor: writer, do: $then}
  - read
require: [evolve_schema_committed, read_succeeded]
