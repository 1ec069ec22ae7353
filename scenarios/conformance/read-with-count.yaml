version: 1
name: read-with-count
claim: A read can count the rows that it selects.
table: {columns: {units: long, colour: string}}
setup:
  - append: {values: [{units: 1, colour: red}, {units: 2, colour: green}, {units: 3, colour: blue}]}
script:
  - append: {values: [{colour: grey}]}
  - read: {keys: 0..2, count: true}
require: [read_succeeded]
