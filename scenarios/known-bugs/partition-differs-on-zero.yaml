version: 1
name: partition-differs-on-zero
claim: A query and an update with one filter take the same rows.
params: {by: level}
table: {columns: {level: double}, partition_by: [$by]}
script:
  - append: {values: [{level: 13.5}, {level: 0.0}]}
  - read: {where: level NOT IN (-0.0), via: sql}
  - update: {where: level NOT IN (-0.0)}
