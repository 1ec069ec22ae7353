version: 1
name: delete-takes-nan
claim: A delete of one number spares a NaN in the same file.
table: {columns: {price: double}}
script:
  - append: {values: [{price: 18.5}, {price: NaN}]}
  - delete: {where: price = 18.5}
