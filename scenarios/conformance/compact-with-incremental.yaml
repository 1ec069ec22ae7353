version: 1
name: compact-with-incremental
claim: A compaction that commits as it goes changes no row.
table: {partition_by: [part]}
setup: [append, append]
script: [compact: {incremental: true}]
require: [compaction_committed]
