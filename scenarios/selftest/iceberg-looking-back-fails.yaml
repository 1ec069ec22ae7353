version: 1
name: iceberg-looking-back-fails
claim: Loads, histories, change feeds and reads of a retained version succeed.
clients: [iceberg-reference, iceberg-reference+looking-back-fails]
setup: [append]
script: [append, history, read_changes, read: {at: {back: 1}}, load]
expect:
  - {kind: unprovoked_failure, blame: client, client: iceberg-reference+looking-back-fails}
