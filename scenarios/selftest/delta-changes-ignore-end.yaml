version: 1
name: delta-changes-ignore-end
claim: A change feed between two times ends at the second.
clients: [delta-rs, delta-rs+changes-ignore-end]
table: {features: [change_feed]}
setup: [append, mark: start, wait: 20ms, append, mark: end, wait: 20ms, append]
script:
  - read_changes: {after: {mark: start, by_time: true}, through: {mark: end}}
require: [read_changes_succeeded]
expect:
  - {kind: wrong_read, blame: client, client: delta-rs+changes-ignore-end}
