version: 1
name: map-blocks-new-field
claim: A table takes writes after a struct within a map has gained a field.
table: {columns: {stock: "map<int,list<struct<x:int>>>"}}
script:
  - append: {values: [{key: 1}, {key: 2}]}
  - evolve_schema: {add: {column: "y", within: [stock, value, element]}}
  - delete: {where: key = 1}
