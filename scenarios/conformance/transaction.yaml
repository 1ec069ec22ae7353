version: 1
name: transaction
claim: The writes of a transaction see each other, and commit as one.
table: {columns: {units: long, colour: string}}
setup:
  - append: {values: [{units: 1, colour: red}, {units: 2, colour: green}, {units: 3, colour: blue}]}
script:
  - transaction: [append: {keys: 5..7}, delete: {keys: 1 5}]
require: [transaction_committed]
