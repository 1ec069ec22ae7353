version: 1
name: dropped-column-stays-dropped
claim: A column that is dropped and added again brings back none of its old values.
params: {rows: 10}
table: {columns: {note: string}}
settings:
  spark-delta: {spark.databricks.delta.properties.defaults.columnMapping.mode: name}
  spark-hudi:
    hoodie.schema.on.read.enable: true
    hoodie.datasource.write.schema.allow.auto.evolution.column.drop: true
    hoodie.write.concurrency.schema.conflict.resolution.enable: false
setup: [append: $rows]
script:
  # The first change keeps the schema after the drop from being one that the table has had before.
  - evolve_schema: {add: other}
  - evolve_schema: {drop: note}
  - evolve_schema: {add: {column: note, type: string}}
  - read
  - gate: {name: no old values, sql: "select key, note from main where note is not null"}
  - append: $rows
  - read
require: [evolve_schema_committed, gate_passed, read_succeeded]
