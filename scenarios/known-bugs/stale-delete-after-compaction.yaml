version: 1
name: stale-delete-after-compaction
claim: A delete through a handle from before a compaction removes its rows for good, or is refused.
# `operation=compact` and `operation=overwrite` make the same point. `handle=read` keeps no handle.
params: {operation: delete, handle: load}
setup: [append, append, append]
script:
  - {actor: a, do: $handle}
  - {actor: b, do: compact}
  - {actor: a, do: $operation}
require: [compaction_committed]
