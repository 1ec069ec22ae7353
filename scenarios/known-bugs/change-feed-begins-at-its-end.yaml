version: 1
name: change-feed-begins-at-its-end
claim: A change feed between two times holds the commits between them.
table: {features: [change_feed]}
setup: [append: 1, mark: start, wait: 20ms, append: 1, mark: end, wait: 20ms, append: 1, append: 1]
script:
  - read_changes: {after: {mark: start, by_time: true}, through: {mark: end}}
require: [read_changes_succeeded]
