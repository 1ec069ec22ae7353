version: 1
name: iceberg-cleanup-leaks
claim: Orphan removal takes the files that a crash left, once they are past retention.
clients: [iceberg-reference, iceberg-reference+cleanup-leaks]
table: {retention: 1h}
setup: [append: {rows: 4}]
script:
  - {actor: a, do: {append: {rows: 4}}, at: commit, inject: kill_before}
  - age: 2h
  - {actor: cleaner, do: remove_orphans}
require: [killed_with_files_written, remove_orphans_succeeded]
expect:
  - {kind: orphan_leak, blame: client, client: iceberg-reference+cleanup-leaks}
