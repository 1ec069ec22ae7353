version: 1
name: upsert-with-branch
claim: An upsert on a branch leaves `main` alone.
formats: [iceberg]
setup: [append, branch: {name: side}, append]
script: [upsert: {keys: 8..12, branch: side}]
require: [upsert_committed]
