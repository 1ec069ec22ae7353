version: 1
name: iceberg-partial-read
claim: A read returns every row of its version.
clients: [iceberg-reference, iceberg-reference+partial-read]
setup: [append: {rows: 4}, append: {rows: 4}]
script:
  - read
require: [read_succeeded]
expect:
  - {kind: wrong_read, blame: client, client: iceberg-reference+partial-read}
