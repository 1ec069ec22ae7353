version: 1
name: iceberg-unconditional-commit
claim: Of two appends that race for one commit, the loser tries again and both keep their rows.
clients: [iceberg-reference, iceberg-reference+unconditional-commit]
setup: [append: {rows: 4}]
script:
  - {actor: a, do: {append: {rows: 4}}, pause: commit}
  - {actor: b, do: {append: {rows: 4}}}
  - {resume: a}
require: [commits_overlapped, append_succeeded]
expect:
  - {kind: lost_rows, blame: client, client: iceberg-reference+unconditional-commit}
