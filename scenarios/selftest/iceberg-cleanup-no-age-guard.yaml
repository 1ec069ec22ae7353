version: 1
name: iceberg-cleanup-no-age-guard
claim: Orphan removal takes a crash's old files, and spares the young files of a writer that has yet to commit.
clients: [iceberg-reference, iceberg-reference+cleanup-no-age-guard]
table: {retention: 1h}
setup: [append: {rows: 4}]
script:
  - {actor: a, do: {append: {rows: 4}}, at: commit, inject: kill_before}
  - age: 2h
  - {actor: b, do: {append: {rows: 4}}, pause: commit}
  - {actor: cleaner, do: remove_orphans}
  - {resume: b}
require: [leftovers_removed, append_committed]
expect:
  - {kind: missing_file, blame: client, client: iceberg-reference+cleanup-no-age-guard}
