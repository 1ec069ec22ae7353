version: 1
name: iceberg-update-dies
claim: A client does not die by itself.
clients: [iceberg-reference, iceberg-reference+update-dies]
setup: [append]
script: [update: {keys: 0..2}]
expect:
  - {kind: unprovoked_failure, blame: client, client: iceberg-reference+update-dies}
