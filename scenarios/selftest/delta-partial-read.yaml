version: 1
name: delta-partial-read
claim: A read returns every row of its version.
clients: [delta-rs, delta-rs+partial-read]
setup: [append: {rows: 4}, append: {rows: 4}]
script:
  - read
require: [read_succeeded]
expect:
  - {kind: wrong_read, blame: client, client: delta-rs+partial-read}
