version: 1
name: second-commit-replaces-first
claim: An operation that commits more than once takes a new version each time.
formats: [delta]
table: {partition_by: [part], retention: 1s}
setup: [append, append]
script: [compact: {incremental: true}, age: 1h, vacuum]
require: [compaction_committed, used_files_removed]
