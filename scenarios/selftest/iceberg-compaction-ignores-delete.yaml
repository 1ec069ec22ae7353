version: 1
name: iceberg-compaction-ignores-delete
claim: Rows that are deleted while a compaction runs stay deleted.
clients: [iceberg-reference, iceberg-reference+compaction-ignores-delete]
setup: [append: {rows: 4}, append: {rows: 4}, append: {rows: 4}]
script:
  - {actor: a, do: compact, pause: commit}
  - {actor: b, do: {delete: {keys: 0..4}}}
  - {resume: a}
require: [commit_conflict, delete_committed, compaction_committed]
expect:
  - {kind: resurrected_rows, blame: client, client: iceberg-reference+compaction-ignores-delete}
