version: 1
name: two-clients-one-table
claim: Two different clients write one table at once, each reads the other's rows, and no row is lost or doubled.
table: {partition_by: [part]}
setup: [append: {rows: 10}]
actors:
  ours: {do: [append, read], repeat: 4, retry: reconcile}
  theirs:
    client: {delta: delta-rs, iceberg: iceberg-rust}
    do: [append, read]
    repeat: 4
    retry: reconcile
  first: {}
  second: {client: {delta: delta-rs, iceberg: iceberg-rust}}
# Each of the two loses a race to the other, however the free-running pair happens to interleave.
script:
  - {actor: first, do: append, pause: {before: commit}}
  - {actor: second, do: append}
  - {resume: first}
  - {actor: second, do: append, pause: {before: commit}}
  - {actor: first, do: append}
  - {resume: second}
require: [commit_conflict, read_succeeded]
