version: 1
name: catalog-outage-loses-commit
claim: A commit that is acknowledged during an outage of the catalog is in the table.
clients: [iceberg-reference, iceberg-reference+false-ack]
setup: [append: 4]
script:
  - {do: {append: 4}, at: commit, inject: {fault: outage, for: 100ms}, retry: reconcile}
require: [append_succeeded]
expect:
  - {kind: false_success, blame: client, client: iceberg-reference+false-ack}
