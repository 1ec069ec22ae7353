version: 1
name: delete-and-read-differ-on-null
claim: A read finds no row of those that a delete with the same filter was to remove.
table: {columns: {colour: string}}
script:
  - append: {values: [{colour: red}, {colour: green}, {colour: null}]}
  - delete: {where: "colour NOT IN ('red', 'blue')"}
  - read: {where: "colour NOT IN ('red', 'blue')"}
