version: 1
name: stale-expiry-drops-ref
claim: An expiry that chose its snapshots before a rollback does not remove the one that has become current.
formats: [iceberg]
table: {retention: 1h}
setup: [append: {rows: 10}, mark: first, append: {rows: 10}, append: {rows: 10}, age: 2h]
script:
  - {actor: a, do: expire, pause: {before: commit}}
  - {actor: b, do: {restore: {mark: first}}}
  - {resume: a}
require: [restore_committed]
