version: 1
name: create-with-names
claim: A column's name can have capitals.
table: {columns: {unitPrice: long}}
script:
  - create
  - append
  - read
require: [create_committed, append_committed]
