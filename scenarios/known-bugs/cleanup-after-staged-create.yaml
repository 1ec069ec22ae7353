version: 1
name: cleanup-after-staged-create
claim: A table that is created with its rows, by a commit that is applied and answered 503, keeps its files.
formats: [iceberg]
script:
  - {do: {append: {create: true}}, at: commit, inject: {fault: error_after, status: 503}}
require: [append_committed]
