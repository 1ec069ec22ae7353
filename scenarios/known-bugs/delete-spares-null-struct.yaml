version: 1
name: delete-spares-null-struct
claim: A delete of the rows whose struct is null takes them.
table: {columns: {box: "struct<width:long>"}}
script:
  - append: {values: [{box: null}, {box: {width: 1}}]}
  - delete: {where: "NOT (box IS NOT NULL) OR box.width < 0"}
