version: 1
name: evolve-schema-with-widen
claim: A column keeps its values in a wider type.
table: {columns: {extra: int}}
setup: [append]
script: [evolve_schema: {widen: {column: extra, type: long}}, append, read]
require: [evolve_schema_committed]
