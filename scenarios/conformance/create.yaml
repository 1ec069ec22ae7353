version: 1
name: create
claim: A new table has the columns, the partitioning and the properties that were asked for.
table: {partition_by: [part], columns: {extra: long}, retention: 1h}
script: [create, append]
require: [create_committed, append_committed]
