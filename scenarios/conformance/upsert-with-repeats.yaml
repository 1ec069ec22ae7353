version: 1
name: upsert-with-repeats
claim: An upsert in which two rows match one is refused.
table: {columns: {units: long, colour: string}}
setup:
  - append: {values: [{units: 1, colour: red}, {units: 2, colour: green}, {units: 3, colour: blue}]}
script:
  - upsert: {values: [{key: 1, units: 7}, {key: 1, units: 8}]}
require: [upsert_failed]
