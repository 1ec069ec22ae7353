version: 1
name: upsert-drops-negative-zero
claim: An upsert of the key -0.0 over a stored 0.0 updates that row, or inserts its own.
table: {columns: {level: double}}
setup: [append: {values: [{level: 0.0}]}]
script:
  - upsert: {values: [{level: -0.0}], "on": level}
