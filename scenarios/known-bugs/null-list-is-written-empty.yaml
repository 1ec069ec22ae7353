version: 1
name: null-list-is-written-empty
claim: A null list of structs is stored as a null.
table: {columns: {boxes: "list<struct<width:long>>"}}
script:
  - append: {values: [{boxes: null}, {boxes: [{width: 3}]}]}
