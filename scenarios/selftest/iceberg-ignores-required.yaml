version: 1
name: iceberg-ignores-required
claim: A required column takes no null.
clients: [iceberg-reference, iceberg-reference+ignores-required]
table: {columns: {units: {type: long, required: true}}}
script:
  - append: {values: [{key: 1, units: 1}]}
  - append: {values: [{units: null}]}
require: [append_committed]
expect:
  - {kind: invalid_write, blame: client, client: iceberg-reference+ignores-required}
  - {kind: unprovoked_failure, client: iceberg-reference+ignores-required}
