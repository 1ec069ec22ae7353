version: 1
name: create-with-generated
claim: A generated column gets its value from the table.
table: {columns: {units: long, copy: {type: long, generated: units}}}
script:
  - create
  - append
  - read
require: [create_committed, append_committed]
