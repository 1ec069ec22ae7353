version: 1
name: restore-with-timestamp
claim: A restore to a time brings back the rows that the table had then.
# Some clients know a version's time to the second only.
setup: [append, mark: first, wait: 1s, append]
script: [restore: {mark: first, by_time: true}]
require: [restore_committed]
