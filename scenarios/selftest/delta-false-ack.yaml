version: 1
name: delta-false-ack
claim: An append that reports success is in the table.
clients: [delta-rs, delta-rs+false-ack]
script:
  - append: {rows: 4}
  - append: {rows: 4}
require: [append_succeeded, append_committed]
expect:
  - {kind: false_success, blame: client, client: delta-rs+false-ack}
