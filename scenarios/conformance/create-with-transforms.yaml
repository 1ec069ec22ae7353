version: 1
name: create-with-transforms
claim: A table can be partitioned by a transform of a column.
formats: [iceberg]
table: {partition_by: ["day(seen)"], columns: {seen: timestamp}}
script: [create, append, read]
require: [create_committed, append_committed]
