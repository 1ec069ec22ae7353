version: 1
name: partitioning-changes
claim: Rows written under the old and the new partitioning are read, filtered and compacted as one table.
params: {rows: 20}
table: {partition_by: [part]}
setup: [append: $rows]
script:
  - {actor: old_writer, do: load}
  - {actor: admin, do: {evolve_partitioning: ["bucket(2, key)"]}}
  - {actor: new, do: {append: $rows}}
  - {actor: old_writer, do: {append: $rows}}
  - {actor: new, do: {read: {part: p0}}}
  - {actor: admin, do: compact}
  - {actor: new, do: {read: {keys: random 10}}}
require: [evolve_partitioning_committed, append_committed]
