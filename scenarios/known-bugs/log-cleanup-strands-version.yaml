version: 1
name: log-cleanup-strands-version
claim: Log cleanup keeps the old entries that a version within retention is built from.
formats: [delta]
table: {retention: 1h}
setup: [append, append, age: 2h]
script: [append, mark: young, append, checkpoint, expire, read: {at: {mark: young}}]
require: [checkpoint_written, expire_succeeded]
