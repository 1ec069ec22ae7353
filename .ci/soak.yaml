version: 1
name: soak
claim: Thirty-two actors, of which some crash, keep a table of a steady size right for as long as they run.
params: {seconds: 1800}
table:
  partition_by: [part]
  retention: 30s
  # No cleanup takes old metadata files, and the embedded store would hold them all in memory.
  properties: {write.metadata.delete-after-commit.enabled: 'true', write.metadata.previous-versions-max: '20'}
setup: [append: {rows: 1000}]
actors:
  clock: {do: [history], every: 1s, repeat: $seconds}
  writer: {count: 2, do: [upsert: {keys: random 20}], every: 2s, retry: reconcile}
  replacer: {count: 2, do: [overwrite: {keys: random 20}], every: 7s, retry: reconcile}
  reader: {count: 24, do: [read], every: 5s}
  compactor: {do: [compact], every: 3s}
  merger: {do: [rewrite_manifests], every: 20s}
  cleaner: {do: [expire, remove_orphans], every: 5s}
faults:
  - {actor: writer, at: commit, chance: 0.05, inject: kill_before}
  - {actor: writer, at: commit, chance: 0.05, inject: error_after}
require: [killed_with_files_written, compaction_committed, files_removed_under_load]
