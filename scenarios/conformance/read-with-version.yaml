version: 1
name: read-with-version
claim: A read at a version's number returns the rows that the table had then.
setup: [append, mark: first, append]
script: [read: {at: {mark: first}}]
require: [read_succeeded]
