version: 1
name: iceberg-fields-by-position
claim: A struct's fields go by their names.
clients: [iceberg-reference, iceberg-reference+fields-by-position]
table: {columns: {box: "struct<x:int,y:int>"}}
script:
  - append: {values: [{box: {x: 1, y: 2}}], batch: reordered}
expect:
  - {kind: wrong_values, blame: client, client: iceberg-reference+fields-by-position}
