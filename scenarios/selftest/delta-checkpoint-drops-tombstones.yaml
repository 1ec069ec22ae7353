version: 1
name: delta-checkpoint-drops-tombstones
claim: A checkpoint keeps the tombstones that have not expired.
clients: [delta-rs, delta-rs+checkpoint-drops-tombstones]
setup: [append]
script: [delete: {keys: 0..2}, checkpoint]
require: [checkpoint_written]
expect:
  - {kind: bad_checkpoint, blame: client, client: delta-rs+checkpoint-drops-tombstones}
