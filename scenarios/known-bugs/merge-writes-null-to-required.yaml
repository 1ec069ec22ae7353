version: 1
name: merge-writes-null-to-required
claim: A merge that gives a required column a null is refused.
table: {columns: {price: {type: long, required: true}}}
setup: [append: {values: [{key: 1, price: 10}]}]
script:
  - upsert: {values: [{key: 2, price: null}]}
require: [upsert_failed]
