version: 1
name: upsert-with-on
claim: An upsert matches rows by other columns than `key`.
table: {columns: {units: long, colour: string}}
setup:
  - append: {values: [{units: 1, colour: red}, {units: 2, colour: green}, {units: 3, colour: blue}]}
script:
  - upsert: {"on": [units, colour], values: [{units: 1, colour: red}, {units: 2, colour: red}]}
require: [upsert_committed]
