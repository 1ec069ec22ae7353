version: 1
name: scan-after-compaction
claim: A filtered read returns the same rows from fewer files once they are compacted.
params: {rows: 50}
for_each: {z_order: [false, true]}
table: {partition_by: [part]}
setup: [append: $rows, append: $rows, append: $rows, append: $rows, append: $rows]
script:
  - {actor: before, do: {read: {part: p0}}}
  - {actor: before_by_key, do: {read: {keys: 0..5}}}
  - {actor: compactor, do: {compact: {z_order: $z_order}}}
  - {actor: after, do: {read: {part: p0}}}
  - {actor: after_by_key, do: {read: {keys: 0..5}}}
require: [compaction_committed]
thresholds:
  after.files_scanned: {below: before.files_scanned}
report: [before.files_scanned, after.files_scanned, before.bytes_scanned, after.bytes_scanned, before_by_key.files_scanned, after_by_key.files_scanned, before_by_key.bytes_scanned, after_by_key.bytes_scanned]
