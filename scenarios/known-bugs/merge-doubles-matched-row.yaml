version: 1
name: merge-doubles-matched-row
claim: A merge in which two rows match one of the table is refused.
table: {columns: {price: long}}
setup: [append: {values: [{key: 1, price: 10}]}]
script:
  - upsert: {values: [{key: 1, price: 20}, {key: 1, price: 30}]}
require: [upsert_failed]
