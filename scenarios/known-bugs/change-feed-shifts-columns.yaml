version: 1
name: change-feed-shifts-columns
claim: The change feed of an upsert into a partitioned table gives each value in its own column.
formats: [delta]
table: {partition_by: [part], features: [change_feed]}
setup: [append, mark: start]
script: [append, upsert: {keys: 0..4}, read_changes: {after: {mark: start}}]
require: [upsert_committed, read_changes_succeeded]
