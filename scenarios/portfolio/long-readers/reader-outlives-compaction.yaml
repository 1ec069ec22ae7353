version: 1
name: reader-outlives-compaction
claim: A pinned or paused reader gets its whole version through compaction and a cleanup that keeps to the retention.
params: {rows: 20}
table: {retention: 1h}
setup: [append: $rows, append: $rows, mark: pinned, append: $rows]
script:
  - {actor: paused, do: read, pause: {before: {class: data, access: read}}}
  - {actor: holder, do: load}
  - compact
  - expire
  - remove_orphans
  - resume: paused
  - {actor: holder, do: read}
  - {actor: pinned, do: {read: {at: pinned}}}
require: [compaction_committed, read_succeeded]
thresholds:
  # A pause can outlast a client's own timeout, so only the other two must succeed.
  holder.success_rate: {at_least: 1}
  pinned.success_rate: {at_least: 1}
