version: 1
name: filter-misses-infinity
claim: A filter finds an infinity in a float column.
table: {columns: {level: float}}
script:
  - append: {values: [{level: -inf}]}
  - read: {where: "level = '-inf'"}
