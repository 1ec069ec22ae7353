version: 1
name: small-files-compaction-falls-behind
claim: Compaction leaves fewer files, and a read then scans fewer.
clients: [iceberg-reference, iceberg-reference+compaction-keeps-files]
setup: [append: 4, append: 4, append: 4]
script:
  - {actor: before, do: read}
  - compact
  - {actor: after, do: read}
require: [compaction_committed]
thresholds:
  main.files: {at_most: 1}
  after.files_scanned: {below: before.files_scanned}
expect:
  - {kind: gate_failed, client: iceberg-reference+compaction-keeps-files}
