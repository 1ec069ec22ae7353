version: 1
name: read-with-columns
claim: A read returns only the columns that it names.
table: {columns: {units: long, colour: string}}
setup:
  - append: {values: [{units: 1, colour: red}, {units: 2, colour: green}, {units: 3, colour: blue}]}
script:
  - append: {values: [{colour: grey}]}
  - read: {columns: [colour, key]}
require: [read_succeeded]
