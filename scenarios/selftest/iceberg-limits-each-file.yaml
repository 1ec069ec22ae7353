version: 1
name: iceberg-limits-each-file
claim: A limit holds for a whole read.
clients: [iceberg-reference, iceberg-reference+limits-each-file]
script:
  - append
  - append
  - read: {limit: 3}
expect:
  - {kind: wrong_read, blame: client, client: iceberg-reference+limits-each-file}
