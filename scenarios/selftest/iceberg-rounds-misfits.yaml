version: 1
name: iceberg-rounds-misfits
claim: A number that does not fit its column is refused.
clients: [iceberg-reference, iceberg-reference+rounds-misfits]
table: {columns: {units: long}}
script:
  - append: {values: [{units: 2.0}], as: {units: double}}
  - append: {values: [{units: 2.5}], as: {units: double}}
require: [append_committed]
expect:
  - {kind: invalid_write, blame: client, client: iceberg-reference+rounds-misfits}
