version: 1
name: every-column-type
claim: Values of the usual types come through a write, a crash, a compaction and a read unchanged.
params: {rows: 40, payload_bytes: 200}
table:
  payload_bytes: $payload_bytes
  columns:
    {flag: boolean, small: int, ratio: double, price: decimal, note: string, blob: binary,
     day: date, seen: timestamp, tags: list, address: struct, labels: map}
setup: [append: $rows]
script:
  - {do: {append: $rows}, at: commit, inject: kill_before, retry: reconcile}
  - compact
  - read
require: [append_committed, compaction_committed, read_succeeded]
report: [main.bytes]
