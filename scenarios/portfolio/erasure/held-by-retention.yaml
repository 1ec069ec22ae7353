version: 1
name: held-by-retention
claim: Until the retention has passed, a cleanup keeps the version before a delete whole, and the search for the rows says where they still are.
params: {rows: 20}
table: {retention: 1h}
setup: [append: $rows, mark: held, delete: {keys: 0..5}]
script:
  - expire
  - remove_orphans
  - {actor: counsel, do: {read: {at: held}}}
  - erasure: 0..5
require: [remove_orphans_succeeded, read_succeeded]
expect: {kind: unerased_rows, blame: configuration}
