version: 1
name: dictionary-batch-breaks-reads
claim: A table can be read after it took one plain batch and one with a dictionary.
table: {columns: {colour: string}}
script:
  - append: {values: [{colour: red}]}
  - append: {values: [{colour: blue}], batch: dictionary}
  - read
