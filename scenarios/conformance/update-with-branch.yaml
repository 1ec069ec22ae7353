version: 1
name: update-with-branch
claim: An update on a branch leaves `main` alone.
formats: [iceberg]
setup: [append, branch: {name: side}, append]
script: [update: {keys: 2..6, branch: side}]
require: [update_committed]
