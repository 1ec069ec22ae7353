version: 1
name: threads-conflict
claim: Two threads of one driver that change the same rows at once end as if one had run after the other, or one is refused.
for_each:
  first:
    delete: {delete: {keys: 2..6}}
    upsert: {upsert: {keys: 8..12}}
    compact: compact
  second:
    update: {update: {keys: 4..9}}
    upsert: {upsert: {keys: 11..25}}
setup: [append, append]
actors:
  a: {process: driver}
  b: {process: driver}
script:
  # At its commit, a Delta thread would hold a lock that the other waits for.
  - {actor: a, do: $first, pause: data}
  - {actor: b, do: $second}
  - {resume: a}
  - {actor: b, do: read}
require: [read_succeeded]
