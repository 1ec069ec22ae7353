version: 1
name: list-misses-zero-partition
claim: A list selects the rows that have one of its values.
table: {columns: {level: double}, partition_by: [level]}
script:
  - append: {values: [{level: 0.0}]}
  - read: {where: "level IN (0.0, 18.0)"}
