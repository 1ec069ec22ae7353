version: 1
name: restore-with-version
claim: A restore to a version's number brings back the rows that the table had then.
setup: [append, mark: first, append]
script: [restore: {mark: first}]
require: [restore_committed]
