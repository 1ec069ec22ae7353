version: 1
name: evolve-schema-with-names
claim: A new column's name can have capitals.
setup: [append]
script:
  - evolve_schema: {add: unitPrice}
  - append
require: [evolve_schema_committed]
