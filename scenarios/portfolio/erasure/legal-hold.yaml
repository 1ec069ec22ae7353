version: 1
name: legal-hold
claim: A tagged version survives every cleanup whole, and the search for erased rows names the tag as what holds them.
formats: [iceberg]
params: {rows: 20}
table: {retention: 1h}
setup: [append: $rows, append: $rows, tag: hold, delete: {keys: 0..5}, append: $rows]
script:
  - compact
  - age: 2h
  - expire
  - remove_orphans
  - {actor: counsel, do: {read: {at: {ref: hold}}}}
  - erasure: 0..5
require: [snapshots_expired, used_files_removed, read_succeeded]
expect: {kind: unerased_rows, blame: configuration}
