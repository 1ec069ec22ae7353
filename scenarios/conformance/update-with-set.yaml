version: 1
name: update-with-set
claim: An update sets a column to a value.
table: {columns: {units: long, colour: string}}
setup:
  - append: {values: [{units: 1, colour: red}, {units: 2, colour: green}, {units: 3, colour: blue}]}
script:
  - update: {keys: 1, set: {units: 9, colour: null}}
require: [update_committed]
