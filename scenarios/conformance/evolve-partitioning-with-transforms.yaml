version: 1
name: evolve-partitioning-with-transforms
claim: A table's partitioning can change to a transform of a column.
formats: [iceberg]
setup: [append]
script: [evolve_partitioning: ["bucket(2, key)"], append, read]
require: [evolve_partitioning_committed]
