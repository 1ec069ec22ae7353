version: 1
name: iceberg-compaction-hangs
claim: A client answers.
clients: [iceberg-reference, iceberg-reference+compaction-hangs]
deadline: 10s
setup: [append, append]
script: [compact]
expect:
  - {kind: unprovoked_failure, blame: client, client: iceberg-reference+compaction-hangs}
