version: 1
name: load
claim: A handle that has gone stale still reads a whole version.
setup: [append]
script:
  - {actor: a, do: load}
  - {actor: b, do: append}
  - {actor: a, do: read}
require: [load_succeeded, read_succeeded]
