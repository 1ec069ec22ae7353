version: 1
name: compaction-keeps-up
claim: Compaction beside sustained micro-batches keeps the number of files below the number of batches, and changes no row.
params: {batches: 18, rows: 5, compact_every: 500ms, most_files: 17}
actors:
  writer: {do: [append: {rows: $rows}, read: {keys: newest 5}], repeat: $batches, retry: reconcile}
  compactor: {do: [compact], every: $compact_every}
require: [compaction_committed]
thresholds:
  main.files: {at_most: $most_files}
report: [main.files, main.peak_files, main.file_growth, main.metadata_bytes, append.requests_each, append.p50_ms, read.p50_ms, main.write_slowdown, main.read_slowdown]
tries: 3
