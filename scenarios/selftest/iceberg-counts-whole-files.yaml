version: 1
name: iceberg-counts-whole-files
claim: A count has only the selected rows.
clients: [iceberg-reference, iceberg-reference+counts-whole-files]
script:
  - append
  - read: {keys: 0..3, count: true}
expect:
  - {kind: wrong_read, blame: client, client: iceberg-reference+counts-whole-files}
