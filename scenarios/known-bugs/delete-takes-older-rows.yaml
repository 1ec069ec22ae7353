version: 1
name: delete-takes-older-rows
claim: A delete whose filter can select no row takes none.
script:
  - append: {rows: 1}
  - evolve_schema: {add: {column: units, type: long}}
  - delete: {where: units = 1 AND units IS NULL}
