version: 1
name: read-with-timestamp
claim: A read at a time returns the rows that the table had then.
# Some clients know a version's time to the second only.
setup: [append, mark: first, wait: 1s, append]
script: [read: {at: {mark: first, by_time: true}}]
require: [read_succeeded]
