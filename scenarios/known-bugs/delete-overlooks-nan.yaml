version: 1
name: delete-overlooks-nan
claim: NaN differs from every number.
table: {columns: {price: double}}
script:
  - append: {values: [{price: 1.5}, {price: NaN}]}
  - delete: {where: price <> 1.5}
