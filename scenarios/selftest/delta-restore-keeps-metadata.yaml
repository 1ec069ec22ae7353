version: 1
name: delta-restore-keeps-metadata
claim: A restore brings back its version's properties.
clients: [delta-rs, delta-rs+restore-keeps-metadata]
table: {properties: {owner: first}}
setup: [append, mark: early, set_properties: {owner: second}, append]
script: [restore: {mark: early}]
require: [restore_committed]
expect:
  - {kind: bad_metadata, blame: client, client: delta-rs+restore-keeps-metadata}
