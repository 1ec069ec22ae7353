version: 1
name: list-with-null-reads-as-null
claim: A list with a null in it is read as it was written.
table: {columns: {sizes: list}}
script:
  - append: {values: [{sizes: [7, null]}]}
  - read
