version: 1
name: both-zeros-double-rows
claim: An append writes each row once.
table: {columns: {level: double}, partition_by: [level]}
script:
  - append: {values: [{level: 0.0}, {level: -0.0}]}
