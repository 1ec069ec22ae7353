version: 1
name: iceberg-delete-fails
claim: A delete that meets no fault and no rival succeeds.
clients: [iceberg-reference, iceberg-reference+delete-fails]
setup: [append]
script: [delete: {keys: 0..2}]
expect:
  - {kind: unprovoked_failure, blame: client, client: iceberg-reference+delete-fails}
