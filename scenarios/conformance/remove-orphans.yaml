version: 1
name: remove-orphans
claim: Orphan removal deletes the old files of a writer that crashed.
table: {retention: 1h}
setup: [append]
script:
  - {do: append, inject: kill_before, at: commit}
  - age: 2h
  - remove_orphans
require: [leftovers_removed]
