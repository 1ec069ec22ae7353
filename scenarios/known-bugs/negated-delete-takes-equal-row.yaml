version: 1
name: negated-delete-takes-equal-row
claim: A delete of what differs from a value keeps that value, with a null in its file.
table: {columns: {units: long}}
script:
  - append: {values: [{units: 7}, {units: null}, {units: 9}]}
  - delete: {where: units <> 7}
