version: 1
name: delta-checkpoint-drops-file
claim: A checkpoint holds every live file.
clients: [delta-rs, delta-rs+checkpoint-drops-file]
setup: [append: {rows: 4}, append: {rows: 4}]
script:
  - checkpoint
require: [checkpoint_written]
expect:
  - {kind: bad_checkpoint, blame: client, client: delta-rs+checkpoint-drops-file}
