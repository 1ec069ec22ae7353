version: 1
name: upsert-misses-compaction
claim: An upsert that has chosen its files before a compaction replaces them takes effect, or is refused.
formats: [hudi]
params: {mode: merge_on_read}
table: {features: [$mode]}
setup: [append, append]
script:
  # The first file is read for its schema, before any are chosen.
  - {actor: writer, do: {upsert: {keys: 1 2}}, pause: {before: {class: data, access: read, occurrence: 2}}}
  - {actor: compactor, do: compact}
  - {resume: writer}
require: [compaction_committed]
