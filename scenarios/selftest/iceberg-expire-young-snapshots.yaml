version: 1
name: iceberg-expire-young-snapshots
claim: Expiry takes the snapshots that are past retention, and keeps the young ones.
clients: [iceberg-reference, iceberg-reference+expire-young-snapshots]
table: {retention: 1h}
setup: [append: {rows: 4}, age: 2h, append: {rows: 4}, append: {rows: 4}]
script:
  - expire
require: [snapshots_expired]
expect:
  - {kind: lost_version, blame: client, client: iceberg-reference+expire-young-snapshots}
