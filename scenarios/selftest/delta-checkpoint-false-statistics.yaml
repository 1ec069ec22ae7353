version: 1
name: delta-checkpoint-false-statistics
claim: A checkpoint's statistics agree with the log's.
clients: [delta-rs, delta-rs+checkpoint-false-statistics]
setup: [append]
script: [checkpoint]
require: [checkpoint_written]
expect:
  - {kind: bad_checkpoint, blame: client, client: delta-rs+checkpoint-false-statistics}
