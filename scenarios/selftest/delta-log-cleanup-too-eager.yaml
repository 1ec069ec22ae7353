version: 1
name: delta-log-cleanup-too-eager
claim: Log cleanup takes the entries that are past retention, and keeps the young ones.
clients: [delta-rs, delta-rs+log-cleanup-too-eager]
# By default each commit cleans the log too, which would leave `expire` nothing to do.
table: {retention: 1h, properties: {delta.enableExpiredLogCleanup: "false"}}
setup: [append: {rows: 4}, checkpoint, age: 2h, append: {rows: 4}, append: {rows: 4}, checkpoint]
script:
  - expire
require: [log_trimmed]
expect:
  - {kind: unreadable_version, blame: client, client: delta-rs+log-cleanup-too-eager}
