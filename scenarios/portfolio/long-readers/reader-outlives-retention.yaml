version: 1
name: reader-outlives-retention
claim: A reader whose files are cleaned away under it gets an error, and never a part of its version.
params: {rows: 20}
table: {retention: 1s}
setup: [append: $rows, append: $rows, mark: pinned, append: $rows]
script:
  - {actor: paused, do: read, pause: {before: {class: data, access: read}}}
  - {actor: holder, do: load}
  - compact
  - age: 2s
  - expire
  - remove_orphans
  - resume: paused
  - {actor: holder, do: read}
  - {actor: pinned, do: {read: {at: pinned}}}
require: [used_files_removed, read_failed]
