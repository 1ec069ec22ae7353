version: 1
name: read-changes-with-all-changes
claim: The change feed replays to the difference between two versions.
table: {features: [change_feed]}
setup: [append, mark: first, append, {do: {delete: {keys: 1 2}}, optional: true}, {do: {update: {keys: 3 4}}, optional: true}]
script: [read_changes: {after: {mark: first}}]
require: [read_changes_succeeded]
