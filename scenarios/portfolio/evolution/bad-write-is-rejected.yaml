version: 1
name: bad-write-is-rejected
claim: A write whose last row does not fit the schema publishes none of its rows.
params: {rows: 100}
table: {partition_by: [part]}
setup: [append: 10]
script:
  - append: {rows: $rows, malformed: true}
  - read
  - append: 10
require: [append_failed, append_committed]
