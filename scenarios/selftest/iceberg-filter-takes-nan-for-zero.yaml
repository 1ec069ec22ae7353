version: 1
name: iceberg-filter-takes-nan-for-zero
claim: NaN is below no number.
clients: [iceberg-reference, iceberg-reference+filter-takes-nan-for-zero]
table: {columns: {price: float}}
script:
  - append: {values: [{price: 1.5}, {price: NaN}]}
  - read: {where: price < 1}
expect:
  - {kind: wrong_read, blame: client, client: iceberg-reference+filter-takes-nan-for-zero}
