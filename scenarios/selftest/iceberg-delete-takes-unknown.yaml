version: 1
name: iceberg-delete-takes-unknown
claim: A read and a delete with one filter agree on a null.
clients: [iceberg-reference, iceberg-reference+delete-takes-unknown]
table: {columns: {units: long}}
script:
  - append: {values: [{units: 1}, {units: 2}, {units: null}]}
  - read: {where: units <> 1}
  - delete: {where: units <> 1}
expect:
  - {kind: inconsistent_filter, blame: client, client: iceberg-reference+delete-takes-unknown}
