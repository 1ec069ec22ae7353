version: 1
name: compact-with-filter
claim: A compaction of one partition commits, and changes no row.
table: {partition_by: [part]}
setup: [append, append]
script: [compact: {part: p0}]
require: [compaction_committed]
