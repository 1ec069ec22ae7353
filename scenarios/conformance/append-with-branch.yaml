version: 1
name: append-with-branch
claim: An append on a branch leaves `main` alone.
formats: [iceberg]
setup: [append, branch: {name: side}, append]
script: [append: {branch: side}]
require: [append_committed]
