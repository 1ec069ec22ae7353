version: 1
name: delta-unconditional-commit
claim: Of two appends that race for one commit, the loser tries again and both keep their rows.
clients: [delta-rs, delta-rs+unconditional-commit]
setup: [append: {rows: 4}]
script:
  - {actor: a, do: {append: {rows: 4}}, pause: commit}
  - {actor: b, do: {append: {rows: 4}}}
  - {resume: a}
require: [commits_overlapped, append_succeeded]
expect:
  - {kind: lost_version, blame: client, client: delta-rs+unconditional-commit}
