version: 1
name: iceberg-wrong-statistics
claim: A data file's bounds cover its keys, so a filtered read finds every row that matches.
clients: [iceberg-reference, iceberg-reference+wrong-statistics]
script:
  - append: {rows: 10}
  - read: {keys: 0..2}
require: [append_committed, read_succeeded]
expect:
  - {kind: bad_metadata, blame: client, client: iceberg-reference+wrong-statistics}
  - {kind: wrong_read, blame: client, client: iceberg-reference+wrong-statistics}
