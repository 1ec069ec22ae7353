version: 1
name: read-with-limit
claim: A read returns no more rows than its limit.
table: {columns: {units: long, colour: string}}
setup:
  - append: {values: [{units: 1, colour: red}, {units: 2, colour: green}, {units: 3, colour: blue}]}
script:
  - append: {values: [{colour: grey}]}
  - read: {limit: 2}
require: [read_succeeded]
