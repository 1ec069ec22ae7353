version: 1
name: evolve-schema-with-nested
claim: A struct can gain a field.
table: {columns: {box: struct}}
setup: [append]
script:
  - evolve_schema: {add: {column: depth, within: box}}
  - append
  - read
require: [evolve_schema_committed]
