version: 1
name: large-list-blocks-new-field
claim: The structs of a list can be read after they gain a field, whatever Arrow type the list came in.
params: {form: large}
table: {columns: {boxes: "list<struct<width:int>>"}}
script:
  - append: {values: [{boxes: [{width: 1}]}], batch: $form}
  - evolve_schema: {add: {column: height, type: int, within: [boxes, element]}}
  - read: {via: sql}
