version: 1
name: iceberg-lost-update
claim: Two updates that race for the same rows both take effect, once each.
clients: [iceberg-reference, iceberg-reference+lost-update]
# The file has two more rows, which a stale rewrite of it doubles.
setup: [append: {rows: 4}]
script:
  - {actor: a, do: {update: {keys: 0..2}}, pause: commit}
  - {actor: b, do: {update: {keys: 0..2}}}
  - {resume: a}
require: [commit_conflict, update_committed]
expect:
  - {kind: wrong_values, blame: client, client: iceberg-reference+lost-update}
  - {kind: duplicate_rows, blame: client, client: iceberg-reference+lost-update}
