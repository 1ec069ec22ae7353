version: 1
name: iceberg-expire-drops-tag
claim: Expiry keeps a tag and its snapshot, however old.
clients: [iceberg-reference, iceberg-reference+expire-drops-tag]
table: {retention: 1h}
setup: [append: {rows: 4}, tag: {name: kept}, append: {rows: 4}, append: {rows: 4}, age: 2h]
script:
  - expire
require: [snapshots_expired]
expect:
  - {kind: lost_ref, blame: client, client: iceberg-reference+expire-drops-tag}
