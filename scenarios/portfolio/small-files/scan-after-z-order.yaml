version: 1
name: scan-after-z-order
claim: A read of a few keys returns the same rows from fewer files and bytes once the table is clustered by key.
params: {rows: 2000, file_bytes: 60000}
table: {properties: {delta.targetFileSize: $file_bytes, write.target-file-size-bytes: $file_bytes}}
# Spark takes the size from a setting. Hudi keeps its statistics in its metadata table.
settings:
  spark-delta:
    spark.databricks.delta.allowArbitraryProperties.enabled: true
    spark.databricks.delta.optimize.maxFileSize: $file_bytes
  spark-hudi: {hoodie.metadata.enable: true, hoodie.clustering.plan.strategy.target.file.max.bytes: $file_bytes}
# Each file has every key, so that its statistics rule out nothing.
setup: [&all {append: {keys: 0..$rows}}, *all, *all, *all]
script:
  - {actor: before, do: {read: {keys: 0..5}}}
  - {actor: compactor, do: {compact: {z_order: true}}}
  - {actor: after, do: {read: {keys: 0..5}}}
require: [compaction_committed]
thresholds:
  after.files_scanned: {below: before.files_scanned}
  after.bytes_scanned: {below: before.bytes_scanned}
report: [before.files_scanned, after.files_scanned, before.bytes_scanned, after.bytes_scanned]
