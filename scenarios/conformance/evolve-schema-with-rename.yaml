version: 1
name: evolve-schema-with-rename
claim: A column keeps its values under a new name.
table: {columns: {extra: int}}
setup: [append]
script: [evolve_schema: {rename: {column: extra, to: renamed}}, append, read]
require: [evolve_schema_committed]
