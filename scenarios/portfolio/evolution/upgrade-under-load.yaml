version: 1
name: upgrade-under-load
claim: An upgrade of the format loses no row of a writer or a reader that it overtakes.
params: {rows: 10}
# A client that commits under a lock can be overtaken only before it.
for_each: {overtaken_at: [commit, data]}
table: {format_version: {delta: 2, iceberg: 1, hudi: 8}}
setup: [append: $rows]
script:
  - {actor: old_reader, do: load}
  - {actor: old_writer, do: {append: $rows}, pause: $overtaken_at, retry: reconcile}
  - {actor: admin, do: {upgrade: {delta: 7, iceberg: 2, hudi: 9}}}
  - resume: old_writer
  - {actor: new, do: {append: $rows}}
  - {actor: old_reader, do: read}
  - {actor: new, do: read}
require: [upgrade_committed, append_committed]
