version: 1
name: columns
claim: "A killed delete publishes nothing, on a table with a column of its own."
clients: [iceberg-reference]
seed: 4013833854929633
table: {features: [merge_on_read], columns: {note: string}}
setup:
  - {append: {rows: 4}}
script:
  - {do: {delete: {keys: 1}}, at: commit, inject: kill_before, retry: reconcile}
  - read
require: [delete_killed, delete_committed]
