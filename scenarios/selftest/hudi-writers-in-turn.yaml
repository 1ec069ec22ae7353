version: 1
name: hudi-writers-in-turn
claim: Hudi writers that take turns need no lock.
clients: [hudi-reference]
formats: [hudi]
setup: [append: {rows: 6}, update: {keys: 0..2}]
script:
  - {actor: b, do: {delete: {keys: 3..5}}}
  - {actor: a, do: compact}
require: [delete_committed, compaction_committed]
