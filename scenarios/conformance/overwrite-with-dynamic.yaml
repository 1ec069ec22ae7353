version: 1
name: overwrite-with-dynamic
claim: A dynamic overwrite replaces only the partitions that it writes to.
formats: [iceberg, hudi]
table: {partition_by: [part]}
setup: [append]
script: [overwrite: {rows: 4, part: p1, dynamic: true}]
require: [overwrite_committed]
