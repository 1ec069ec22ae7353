version: 1
name: hudi-reads-failed-write
claim: A log block whose instant never completed changes no read.
clients: [hudi-reference, hudi-reference+reads-failed-write]
formats: [hudi]
setup: [append: {rows: 6}]
script:
  - {do: {update: {keys: 0..3}}, at: commit, inject: kill_before}
  - read
require: [killed_with_files_written, read_succeeded]
expect:
  - {kind: wrong_read, blame: client, client: hudi-reference+reads-failed-write}
