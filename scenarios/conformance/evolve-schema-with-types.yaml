version: 1
name: evolve-schema-with-types
claim: A new column can have a type with parameters.
setup: [append]
script:
  - evolve_schema: {add: {column: price, type: "decimal(9,2)"}}
  - append
require: [evolve_schema_committed]
