version: 1
name: soak
claim: Thirty-two actors, of which some crash, keep a table of a steady size right for as long as they run.
params: {seconds: 1800}
table: {partition_by: [part], retention: 30s}
setup: [append: {rows: 1000}]
actors:
  clock: {do: [history], every: 1s, repeat: $seconds}
  writer: {count: 10, do: [upsert: {keys: random 20}], every: 5s, retry: reconcile}
  reader: {count: 18, do: [read], every: 2s}
  compactor: {do: [compact], every: 5s}
  merger: {do: [rewrite_manifests], every: 20s}
  cleaner: {do: [expire, remove_orphans], every: 5s}
faults:
  - {actor: writer, at: commit, chance: 0.05, inject: kill_before}
  - {actor: writer, at: commit, chance: 0.05, inject: error_after}
require: [killed_with_files_written, compaction_committed, files_removed_under_load]
