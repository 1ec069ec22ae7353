version: 1
name: vacuum-misses-escaped-partition
claim: A vacuum deletes the files of a partition whose value has a space.
table: {partition_by: [part], parts: [dry goods, tools], retention: 1s}
setup: [append: 2]
script: [delete: {part: dry goods}, age: 2s, vacuum]
require: [vacuum_succeeded]
