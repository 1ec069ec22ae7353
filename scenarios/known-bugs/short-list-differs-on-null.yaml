version: 1
name: short-list-differs-on-null
claim: Whether `NOT IN` selects a null does not depend on the length of its list.
table: {columns: {colour: string}}
script:
  - append: {values: [{colour: red}, {colour: green}, {colour: null}]}
  - read: {where: "colour NOT IN ('red')"}
  - read: {where: "colour NOT IN ('red', 'blue')"}
