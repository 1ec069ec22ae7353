version: 1
name: column-changes
claim: A change to one column keeps every other value, for consumers that opened the table before it and after it.
params: {rows: 10}
for_each:
  change:
    add: {add: {column: extra, type: string}}
    drop: {drop: note}
    rename: {rename: {column: note, to: remark}}
    widen: {widen: {column: amount, type: long}}
table: {columns: {amount: int, note: string, price: decimal, seen: timestamp, tags: list}}
# Without these, a table of either format can only gain a column.
settings:
  spark-delta:
    spark.databricks.delta.properties.defaults.columnMapping.mode: name
    spark.databricks.delta.properties.defaults.enableTypeWidening: true
  spark-hudi:
    hoodie.schema.on.read.enable: true
    hoodie.datasource.write.schema.allow.auto.evolution.column.drop: true
    hoodie.write.concurrency.schema.conflict.resolution.enable: false
setup: [append: $rows]
script:
  - {actor: old_reader, do: load}
  - {actor: old_writer, do: load}
  - {actor: admin, do: {evolve_schema: $change}}
  - {actor: new, do: {append: $rows}}
  - {actor: old_writer, do: {append: $rows}}
  - {actor: old_reader, do: read}
  - {actor: new, do: read}
  - {actor: admin, do: compact}
  - {actor: new, do: read}
require: [evolve_schema_committed, append_committed, read_succeeded]
