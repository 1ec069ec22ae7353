version: 1
name: iceberg-history-omits-version
claim: The history lists every retained snapshot.
clients: [iceberg-reference, iceberg-reference+history-omits-version]
setup: [append: {rows: 4}, append: {rows: 4}, append: {rows: 4}]
script:
  - history
require: [history_succeeded]
expect:
  - {kind: wrong_read, blame: client, client: iceberg-reference+history-omits-version}
