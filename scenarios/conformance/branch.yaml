version: 1
name: branch
claim: A branch points at the version that was asked for.
formats: [iceberg]
setup: [append, mark: first, append]
script: [branch: {name: kept, at: {mark: first}}]
require: [branch_committed]
