version: 1
name: iceberg-stale-delete-fails
claim: A rival's append of other rows explains a conflict, and no other error.
clients: [iceberg-reference, iceberg-reference+stale-delete-fails]
setup: [append]
script:
  - {actor: a, do: load}
  - {actor: b, do: append}
  - {actor: a, do: {delete: {keys: 0..2}}}
require: [write_met_rival]
expect:
  - {kind: unprovoked_failure, blame: client, client: iceberg-reference+stale-delete-fails}
