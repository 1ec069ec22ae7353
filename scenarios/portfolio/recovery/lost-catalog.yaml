version: 1
name: lost-catalog
claim: A table that is registered anew from its newest metadata file has every acknowledged commit.
formats: [iceberg]
params: {rows: 20}
setup: [append: $rows, append: $rows]
script:
  - {actor: writer, do: {append: $rows}, pause: commit, retry: reconcile}
  - lose_catalog
  - {actor: reader, do: read}
  - register
  - resume: writer
  - {actor: reader, do: read}
require: [read_failed, read_succeeded, append_committed]
report: [main.offline_ms]
