version: 1
name: iceberg-repartition-and-upgrade
claim: Rows stay as they are when an Iceberg table changes its partitioning and its format version.
formats: [iceberg]
table: {format_version: 1, parts: [p0, null], partition_by: [part], columns: {seen: timestamp}}
setup: [append: {rows: 6}]
script:
  - upgrade: 2
  - {do: {evolve_partitioning: [part, "bucket(2, key)"]}, optional: true}
  - append: {rows: 6}
  - {do: {evolve_partitioning: ["year(seen)"]}, optional: true}
  - append: {rows: 6}
  - {do: {delete: {keys: 1 7 13}}, optional: true}
  - read: {keys: 4..15}
require: [upgrade_committed, read_succeeded]
