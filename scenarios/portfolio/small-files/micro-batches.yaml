version: 1
name: micro-batches
claim: Sustained micro-batches with no compaction lose no row. The figures show what each further file costs.
params: {batches: 18, rows: 5}
actors:
  writer: {do: [append: {rows: $rows}, read: {keys: newest 5}], repeat: $batches}
require: [append_committed, read_succeeded]
report: [main.files, main.metadata_bytes, append.requests_each, append.p50_ms, read.p50_ms, main.write_slowdown, main.read_slowdown, main.request_growth, requests, bytes_read, bytes_written]
