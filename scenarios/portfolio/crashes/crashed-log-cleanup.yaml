version: 1
name: crashed-log-cleanup
claim: A cleanup of the log, or a vacuum, that is killed in its deletions harms no retained version.
formats: [delta]
params: {rows: 10}
for_each: {retry: [never, blind, reconcile]}
# By default each commit cleans the log too, which would leave `expire` nothing to do.
table: {retention: 1s, properties: {delta.enableExpiredLogCleanup: "false"}}
# The overwrite comes last: a slow checkpoint would drop its tombstone, and leave `vacuum` nothing to do.
setup: [append: $rows, append: $rows, checkpoint, overwrite: $rows, age: 2d]
script:
  - {do: expire, at: {class: commit, access: delete}, inject: kill_after, retry: $retry}
  - {do: vacuum, at: {class: data, access: delete}, inject: kill_after, retry: $retry}
  - read
require: [expire_killed, vacuum_killed, read_succeeded]
