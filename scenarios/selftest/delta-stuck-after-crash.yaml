version: 1
name: delta-stuck-after-crash
claim: After a writer is killed at its commit, a fresh process can write.
clients: [delta-rs, delta-rs+stuck-after-crash]
setup: [append: {rows: 4}]
script:
  - {actor: a, do: {append: {rows: 4}}, at: commit, inject: kill_before}
require: [killed_with_files_written]
expect:
  - {kind: no_recovery, blame: client, client: delta-rs+stuck-after-crash}
