version: 1
name: evolve-schema-with-drop
claim: A column that is dropped takes no other with it.
table: {columns: {extra: int}}
setup: [append]
script: [evolve_schema: {drop: extra}, append, read]
require: [evolve_schema_committed]
