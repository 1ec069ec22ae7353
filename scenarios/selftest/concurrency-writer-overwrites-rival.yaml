version: 1
name: concurrency-writer-overwrites-rival
claim: Writers that race beside a reader and a cleaner keep each other's rows.
clients: [iceberg-reference, iceberg-reference+unconditional-commit]
table: {retention: 1h}
setup: [append: 4]
actors:
  reader: {do: [read], every: 200ms}
  cleaner: {do: [remove_orphans], every: 1s}
script:
  - {actor: a, do: {append: 4}, pause: commit, retry: reconcile}
  - {actor: b, do: {append: 4}}
  - resume: a
require: [commits_overlapped, read_succeeded, remove_orphans_succeeded]
expect:
  - {kind: lost_rows, blame: client, client: iceberg-reference+unconditional-commit}
