version: 1
name: update-with-predicates
claim: An update changes the rows that a predicate selects.
table: {columns: {units: long, colour: string}}
setup:
  - append: {values: [{units: 1, colour: red}, {units: 2, colour: green}, {units: 3, colour: blue}]}
script:
  - update: {where: "units > 2 OR (colour LIKE 'gr%' AND NOT units IN (5, 6))"}
require: [update_committed]
