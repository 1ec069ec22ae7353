version: 1
name: schema-merge-swaps-fields
claim: The fields of the structs in a list go by their names, in whatever order they come.
table: {columns: {boxes: "list<struct<width:long,height:long>>"}}
setup: [append: {values: [{boxes: [{width: 1, height: 2}]}]}]
script:
  - append: {values: [{boxes: [{width: 3, height: 40}]}], batch: reordered, merge_schema: true}
require: [append_committed]
