version: 1
name: list-misses-zero
claim: A filter with a list finds a zero in a float column.
table: {columns: {level: float}}
script:
  - append: {values: [{level: 0.0}]}
  - read: {where: level IN (0.0)}
