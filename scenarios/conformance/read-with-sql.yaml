version: 1
name: read-with-sql
claim: The SQL engine reads the whole table.
table: {columns: {units: long, colour: string}}
setup:
  - append: {values: [{units: 1, colour: red}, {units: 2, colour: green}, {units: 3, colour: blue}]}
script:
  - append: {values: [{colour: grey}]}
  - read: {via: sql}
require: [read_succeeded]
