version: 1
name: evolve-schema-with-add
claim: A column that is added is null in the old rows.
setup: [append]
script: [evolve_schema: {add: {column: added, type: string}}, append, read]
require: [evolve_schema_committed]
