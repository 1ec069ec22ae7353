version: 1
name: branch-with-remove
claim: A branch can be removed.
formats: [iceberg]
setup: [append, branch: {name: brief}]
script: [branch: {name: brief, remove: true}]
require: [branch_committed]
