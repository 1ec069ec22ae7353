version: 1
name: evolve-schema-with-constrain
claim: Once a table has a check, it takes no row that fails it.
table: {columns: {units: long, colour: string}}
setup:
  - append: {values: [{units: 1, colour: red}, {units: 2, colour: green}, {units: 3, colour: blue}]}
script:
  - evolve_schema: {constrain: {name: positive, check: units > 0 OR units IS NULL}}
  - append: {values: [{units: -1}]}
require: [evolve_schema_committed, append_failed]
