version: 1
name: remove-orphans-with-cutoff-on-hudi
claim: A clean rolls back the write whose heartbeat is old, and not the one that is under way.
formats: [hudi]
table: {retention: 1h}
setup: [append]
script:
  - {do: append, inject: kill_after, at: data}
  - age: 2h
  - {actor: slow, do: append, pause: {after: data}}
  - remove_orphans
  - {resume: slow}
require: [leftovers_removed, append_committed]
