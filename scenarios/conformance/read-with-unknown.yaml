version: 1
name: read-with-unknown
claim: A read returns the rows for which a predicate is unknown.
table: {columns: {units: long, colour: string}}
setup:
  - append: {values: [{units: 1, colour: red}, {units: 2, colour: green}, {units: 3, colour: blue}]}
script:
  - append: {values: [{colour: grey}]}
  - read: {where: (units > 1) IS NULL}
require: [read_succeeded]
