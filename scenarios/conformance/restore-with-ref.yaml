version: 1
name: restore-with-ref
claim: A restore to a tag brings back the rows that the table had then.
formats: [iceberg]
setup: [append, tag: {name: kept}, append]
script: [restore: {ref: kept}]
require: [restore_committed]
