version: 1
name: iceberg-expire-live-file
claim: Expiry keeps the files that an expired snapshot shares with a retained one.
clients: [iceberg-reference, iceberg-reference+expire-live-file]
table: {retention: 1h}
setup: [append: {rows: 4}, append: {rows: 4}, age: 2h]
script:
  - expire
require: [snapshots_expired]
expect:
  - {kind: missing_file, blame: client, client: iceberg-reference+expire-live-file}
