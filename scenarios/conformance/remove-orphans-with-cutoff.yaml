version: 1
name: remove-orphans-with-cutoff
claim: Orphan removal deletes the unused files from before the cut-off, and no others.
formats: [delta, iceberg]
table: {retention: 1h}
setup: [append]
script:
  - {do: append, inject: kill_before, at: commit}
  - age: 2h
  - {actor: slow, do: append, pause: commit}
  - remove_orphans
  - {resume: slow}
require: [leftovers_removed, append_committed]
