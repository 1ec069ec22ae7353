version: 1
name: delete-relabels-partition
claim: A delete after a change of partitioning leaves the partition of every other file as it was.
formats: [iceberg]
table: {partition_by: [part], columns: {kind: string}}
setup: [append]
script: [evolve_partitioning: [kind], delete: {keys: 0}, read]
require: [evolve_partitioning_committed, delete_committed]
