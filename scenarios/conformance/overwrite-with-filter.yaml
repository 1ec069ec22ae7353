version: 1
name: overwrite-with-filter
claim: A filtered overwrite replaces only the rows that it selects.
table: {partition_by: [part]}
setup: [append]
script: [overwrite: {rows: 4, part: p0}, overwrite: {keys: 1..4}]
require: [overwrite_committed]
