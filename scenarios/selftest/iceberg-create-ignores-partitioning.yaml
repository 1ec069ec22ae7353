version: 1
name: iceberg-create-ignores-partitioning
claim: A new table has the partitioning that was asked for.
clients: [iceberg-reference, iceberg-reference+create-ignores-partitioning]
table: {partition_by: [part]}
script: [create, append]
expect:
  - {kind: bad_metadata, blame: client, client: iceberg-reference+create-ignores-partitioning}
