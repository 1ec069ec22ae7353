version: 1
name: compact-with-z-order
claim: A compaction that clusters commits, and changes no row.
setup: [append, append]
script: [compact: {z_order: true}]
require: [compaction_committed]
