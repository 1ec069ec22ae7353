version: 1
name: iceberg-create-ignores-version
claim: A new table has the format version that was asked for.
clients: [iceberg-reference, iceberg-reference+create-ignores-version]
table: {format_version: 1}
script: [create, append]
expect:
  - {kind: bad_metadata, blame: client, client: iceberg-reference+create-ignores-version}
