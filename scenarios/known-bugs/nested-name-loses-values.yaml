version: 1
name: nested-name-loses-values
claim: A struct's field keeps its values, whatever it is called.
table: {columns: {boxes: 'list<list<struct<"unit price":long>>>'}}
script:
  - append: {values: [{boxes: [[{unit price: 7}]]}]}
