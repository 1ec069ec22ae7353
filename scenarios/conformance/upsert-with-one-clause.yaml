version: 1
name: upsert-with-one-clause
claim: An upsert can only update, or only insert.
table: {columns: {units: long, colour: string}}
setup:
  - append: {values: [{units: 1, colour: red}, {units: 2, colour: green}, {units: 3, colour: blue}]}
script:
  - upsert: {values: [{key: 1, units: 7}, {units: 8}], clauses: matched}
  - upsert: {values: [{key: 2, units: 7}, {units: 8}], clauses: not_matched}
require: [upsert_committed]
