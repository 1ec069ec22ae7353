version: 1
name: iceberg-transaction-overlooks-itself
claim: A delete in a transaction sees the rows of an append before it.
clients: [iceberg-reference, iceberg-reference+transaction-overlooks-itself]
script:
  - transaction: [append: {keys: 0..4}, delete: {keys: 1}]
expect:
  - {kind: phantom_rows, blame: client, client: iceberg-reference+transaction-overlooks-itself}
