version: 1
name: create-with-required
claim: A required column takes no null.
table: {columns: {units: {type: long, required: true}}}
script:
  - create
  - append
  - append: {values: [{units: null}]}
require: [append_committed, append_failed]
