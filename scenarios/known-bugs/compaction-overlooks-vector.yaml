version: 1
name: compaction-overlooks-vector
claim: Rows that a deletion vector takes while their file is being compacted stay deleted.
formats: [delta]
table: {features: [merge_on_read]}
setup: [append, append]
actors:
  compactor: {process: driver}
  deleter: {process: driver}
script:
  - {actor: compactor, do: compact, pause: data}
  - {actor: deleter, do: {delete: {keys: 1 2}}}
  - {resume: compactor}
require: [delete_committed, wrote_deletion_vector]
