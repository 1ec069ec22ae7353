version: 1
name: range-selects-older-nulls
claim: A range on a new column selects no row from before that column.
setup: [append: 1, evolve_schema: {add: {column: units, type: long}}]
script:
  - append: {values: [{units: 5}]}
  - read: {where: units < 7}
