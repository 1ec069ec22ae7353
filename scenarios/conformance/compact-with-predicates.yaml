version: 1
name: compact-with-predicates
claim: A compaction of the partitions that a predicate selects changes no row.
table: {partition_by: [part]}
setup: [append, append]
script:
  - compact: {where: "part <> 'p0'"}
require: [compaction_committed]
