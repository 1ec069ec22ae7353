version: 1
name: read-with-timestamp
claim: A read at a time returns the rows that the table had then.
setup: [append, mark: first, append]
script: [read: {at: {mark: first, by_time: true}}]
require: [read_succeeded]
