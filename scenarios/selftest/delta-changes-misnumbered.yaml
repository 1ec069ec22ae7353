version: 1
name: delta-changes-misnumbered
claim: A change feed gives each change the version that made it.
clients: [delta-rs, delta-rs+changes-misnumbered]
table: {features: [change_feed]}
setup: [append]
script: [append, delete: {keys: 0..2}, read_changes: {after: {back: 2}}]
require: [read_changes_succeeded]
expect:
  - {kind: wrong_read, blame: client, client: delta-rs+changes-misnumbered}
