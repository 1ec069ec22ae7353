version: 1
name: iceberg-compaction-misses-deletes
claim: Rows that a delete file or a deletion vector takes while a compaction runs stay deleted.
clients: [iceberg-reference, iceberg-reference+compaction-misses-deletes]
for_each: {format: [2, 3]}
table: {format_version: $format, features: [merge_on_read]}
setup: [append: {rows: 4}, append: {rows: 4}]
script:
  - {actor: a, do: compact, pause: commit}
  - {actor: b, do: {delete: {keys: 0..2}}}
  - {resume: a}
require: [commit_conflict, wrote_merge_on_read, compaction_committed]
expect:
  - {kind: resurrected_rows, blame: client, client: iceberg-reference+compaction-misses-deletes}
