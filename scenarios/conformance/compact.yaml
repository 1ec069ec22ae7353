version: 1
name: compact
claim: A compaction commits, and changes no row.
setup: [append, append]
script: [compact]
require: [compaction_committed]
