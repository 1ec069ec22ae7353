version: 1
name: spark-and-deltalake-take-turns
claim: Spark and deltalake each build on the other's commits, compactions and checkpoints, and both read the same rows.
formats: [delta]
clients: [spark-delta@latest]
table: {partition_by: [part], features: [change_feed]}
actors:
  spark: {}
  python: {client: deltalake@latest}
  reader: {client: deltalake@latest, do: [read], every: 2s}
script:
  - {actor: spark, do: append}
  - mark: start
  - {actor: python, do: append}
  - {actor: spark, do: {update: {keys: 8..12}}}
  - {actor: python, do: {upsert: {keys: 10..25}}}
  - {actor: python, do: checkpoint}
  - {actor: spark, do: compact}
  - {actor: python, do: {delete: {keys: 0..3}}}
  - {actor: spark, do: {read_changes: {after: {mark: start}}}}
  - {actor: spark, do: checkpoint}
  - {actor: python, do: append}
  - {actor: python, do: compact}
  - {actor: python, do: {read_changes: {after: {mark: start}}}}
  - {actor: spark, do: read}
require: [update_committed, upsert_committed, compaction_committed, checkpoint_written, read_changes_succeeded]
