version: 1
name: evolve-partitioning
claim: Rows from before and after a change of partitioning are read together.
formats: [iceberg]
setup: [append]
script: [evolve_partitioning: [part], append, read]
require: [evolve_partitioning_committed]
