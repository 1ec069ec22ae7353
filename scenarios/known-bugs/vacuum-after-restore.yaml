version: 1
name: vacuum-after-restore
claim: A file that a restore brought back is kept for the whole retention after it is next replaced.
formats: [delta]
params: {then: read}
table: {retention: 3s}
setup: [append, mark: first, overwrite, restore: {mark: first}, age: 4s]
script: [overwrite, $then, vacuum]
require: [overwrite_committed, vacuum_succeeded]
