version: 1
name: append-with-any-batch
claim: A write takes a batch in several pieces.
table: {columns: {units: long, colour: string}}
setup:
  - append: {values: [{units: 1, colour: red}, {units: 2, colour: green}, {units: 3, colour: blue}]}
script:
  - append: {values: [{key: 1, units: 7}, {units: 8}], batch: chunked}
require: [append_committed]
