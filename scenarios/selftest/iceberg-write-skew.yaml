version: 1
name: iceberg-write-skew
claim: Two upserts that race to insert the same keys leave one row for each.
clients: [iceberg-reference, iceberg-reference+write-skew]
setup: [append: {rows: 4}]
script:
  - {actor: a, do: {upsert: {keys: 10..12}}, pause: commit}
  - {actor: b, do: {upsert: {keys: 10..12}}}
  - {resume: a}
require: [commit_conflict, upsert_committed]
expect:
  - {kind: isolation, blame: client, client: iceberg-reference+write-skew}
