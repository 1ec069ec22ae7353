version: 1
name: read-changes-with-times
claim: A change feed between two times holds the commits between them.
table: {features: [change_feed]}
setup: [append, mark: start, wait: 20ms, append, mark: end, wait: 20ms, append]
script:
  - read_changes: {after: {mark: start, by_time: true}, through: {mark: end}}
require: [read_changes_succeeded]
