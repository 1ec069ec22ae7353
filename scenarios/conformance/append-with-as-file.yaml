version: 1
name: append-with-as-file
claim: An append can add a file that exists.
table: {columns: {units: long, colour: string}}
setup:
  - append: {values: [{units: 1, colour: red}, {units: 2, colour: green}, {units: 3, colour: blue}]}
script:
  - append: {rows: 2, as_file: true}
  - read
require: [append_committed]
