version: 1
name: query-replaces-nan
claim: A NaN is read as NaN, though its file has only one number besides.
table: {columns: {price: double}}
script:
  - append: {values: [{price: 18.5}, {price: NaN}]}
  - read: {where: price IS NOT NULL, via: sql}
