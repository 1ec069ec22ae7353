version: 1
name: filter-lets-nan-through
claim: NaN is below no number.
table: {columns: {price: double}}
script:
  - append: {values: [{price: 1.5}, {price: 2.5}, {price: NaN}]}
  - read: {where: price < 9}
