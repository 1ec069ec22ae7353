version: 1
name: create-with-types
claim: A column can have a type with parameters.
table: {columns: {price: "decimal(9,2)", box: "struct<sizes:list<int>>", stock: "map<string,date>"}}
script:
  - create
  - append
  - read
require: [create_committed, append_committed]
