version: 1
name: overwrite-with-predicates
claim: An overwrite replaces the rows that a predicate selects.
table: {columns: {units: long, colour: string}}
setup:
  - append: {values: [{units: 1, colour: red}, {units: 2, colour: green}, {units: 3, colour: blue}]}
script:
  - overwrite: {where: units < 9, values: [{units: 5}]}
require: [overwrite_committed]
