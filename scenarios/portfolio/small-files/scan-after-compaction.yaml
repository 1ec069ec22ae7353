version: 1
name: scan-after-compaction
claim: A read of one partition returns the same rows from fewer files once they are compacted.
params: {rows: 50}
table: {partition_by: [part]}
setup: [append: $rows, append: $rows, append: $rows, append: $rows, append: $rows]
script:
  - {actor: before, do: {read: {part: p0}}}
  - {actor: compactor, do: compact}
  - {actor: after, do: {read: {part: p0}}}
require: [compaction_committed]
thresholds:
  after.files_scanned: {below: before.files_scanned}
report: [before.files_scanned, after.files_scanned, before.bytes_scanned, after.bytes_scanned]
