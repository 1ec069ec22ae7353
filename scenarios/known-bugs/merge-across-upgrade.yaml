version: 1
name: merge-across-upgrade
claim: A merge that a format upgrade overtakes leaves a table that can be read.
formats: [iceberg]
table: {partition_by: [part], format_version: 1}
setup: [append: {keys: 0..8}, append: {keys: 8..16}]
script:
  - {actor: a, do: {upsert: {keys: 0 2 100, part: p0}}, pause: {before: commit}}
  - {actor: b, do: {upgrade: 2}}
  - {resume: a}
require: [upgrade_committed]
