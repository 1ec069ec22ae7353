version: 1
name: recovery-restores-wrong-version
claim: A restore undoes a bad overwrite, and nothing before it.
clients: [iceberg-reference, iceberg-reference+restore-off-by-one]
setup: [append: 4, append: 4, mark: good, overwrite: 3]
script:
  - restore: good
require: [restore_committed]
expect:
  - {kind: lost_rows, blame: client, client: iceberg-reference+restore-off-by-one}
