version: 1
name: overwrite-with-branch
claim: An overwrite on a branch leaves `main` alone.
formats: [iceberg]
setup: [append, branch: {name: side}, append]
script: [overwrite: {branch: side}]
require: [overwrite_committed]
