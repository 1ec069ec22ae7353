version: 1
name: iceberg-renumbers-files
claim: A file keeps its sequence number when its manifest is written anew.
clients: [iceberg-reference, iceberg-reference+renumbers-files]
setup: [append, append]
script: [rewrite_manifests]
require: [rewrite_manifests_committed]
expect:
  - {kind: bad_metadata, blame: client, client: iceberg-reference+renumbers-files}
