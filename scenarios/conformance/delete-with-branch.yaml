version: 1
name: delete-with-branch
claim: A delete on a branch leaves `main` alone.
formats: [iceberg]
setup: [append, branch: {name: side}, append]
script: [delete: {keys: 2..6, branch: side}]
require: [delete_committed]
