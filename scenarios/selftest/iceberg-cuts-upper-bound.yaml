version: 1
name: iceberg-cuts-upper-bound
claim: A text column's upper bound covers its values.
clients: [iceberg-reference, iceberg-reference+cuts-upper-bound]
script: [append]
expect:
  - {kind: bad_metadata, blame: client, client: iceberg-reference+cuts-upper-bound}
