version: 1
name: new-column-differs-on-null
claim: A filter treats the nulls of a new column alike in older files and in newer ones.
setup: [append: 1, evolve_schema: {add: {column: units, type: long}}]
script:
  - append: {values: [{units: 5}, {units: null}]}
  - read: {where: units <> 7}
