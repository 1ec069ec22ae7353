version: 1
name: iceberg-false-ack
claim: An append that loses a race reports success only once it is in the table.
clients: [iceberg-reference, iceberg-reference+false-ack]
setup: [append: {rows: 4}]
script:
  - {actor: a, do: {append: {rows: 4}}, pause: commit}
  - {actor: b, do: {append: {rows: 4}}}
  - {resume: a}
require: [commit_conflict, append_succeeded]
expect:
  - {kind: false_success, blame: client, client: iceberg-reference+false-ack}
