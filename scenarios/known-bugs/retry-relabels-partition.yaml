version: 1
name: retry-relabels-partition
claim: An append that is retried after a change of partitioning keeps the partitioning that its files were written in.
formats: [iceberg]
params: {handle: load}
table: {partition_by: ["bucket(3, part)"]}
setup: [append]
script:
  - {actor: stale, do: $handle}
  - {actor: rival, do: {evolve_partitioning: ["truncate(4, key)"]}}
  - {actor: rival, do: append}
  - {actor: stale, do: {append: {keys: 100..102}}}
  - read: {keys: 100}
require: [evolve_partitioning_committed]
