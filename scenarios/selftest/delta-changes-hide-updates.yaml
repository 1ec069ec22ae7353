version: 1
name: delta-changes-hide-updates
claim: A change feed gives an update as its two images.
clients: [delta-rs, delta-rs+changes-hide-updates]
table: {features: [change_feed]}
setup: [append]
script: [update: {keys: 0..2}, read_changes]
require: [read_changes_succeeded]
expect:
  - {kind: wrong_read, blame: client, client: delta-rs+changes-hide-updates}
