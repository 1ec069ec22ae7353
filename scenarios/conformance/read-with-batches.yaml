version: 1
name: read-with-batches
claim: A stream of batches holds the whole table.
table: {columns: {units: long, colour: string}}
setup:
  - append: {values: [{units: 1, colour: red}, {units: 2, colour: green}, {units: 3, colour: blue}]}
script:
  - append: {values: [{colour: grey}]}
  - read: {via: batches}
require: [read_succeeded]
