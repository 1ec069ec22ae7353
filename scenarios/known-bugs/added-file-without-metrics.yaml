version: 1
name: added-file-without-metrics
claim: An added file is listed under the partition of its rows.
params: {metrics: none}
table: {columns: {units: long}, partition_by: [units], properties: {write.metadata.metrics.default: $metrics}}
script:
  - append: {values: [{units: 5}], as_file: true}
  - read: {where: units = 5}
