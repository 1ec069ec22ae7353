version: 1
name: restore-with-fast-forward
claim: A fast-forward moves main to a branch that descends from it.
setup: [append, branch: audit, append: {branch: audit}]
script:
  - restore: {ref: audit, fast_forward: true}
  - read
require: [restore_committed]
