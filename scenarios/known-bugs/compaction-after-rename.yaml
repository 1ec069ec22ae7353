version: 1
name: compaction-after-rename
claim: A compaction keeps the values that a column had before it was renamed.
formats: [hudi]
table: {columns: {note: string}}
settings:
  spark-hudi:
    hoodie.schema.on.read.enable: true
    hoodie.datasource.write.schema.allow.auto.evolution.column.drop: true
    hoodie.write.concurrency.schema.conflict.resolution.enable: false
setup: [append]
script: [evolve_schema: {rename: {column: note, to: remark}}, append, compact]
require: [evolve_schema_committed, compaction_committed]
