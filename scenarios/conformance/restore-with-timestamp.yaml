version: 1
name: restore-with-timestamp
claim: A restore to a time brings back the rows that the table had then.
setup: [append, mark: first, append]
script: [restore: {mark: first, by_time: true}]
require: [restore_committed]
