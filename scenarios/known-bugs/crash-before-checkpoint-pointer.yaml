version: 1
name: crash-before-checkpoint-pointer
claim: A table stays usable when a crash leaves its newest checkpoint without a pointer to it.
formats: [delta]
setup: [append, checkpoint, append, append]
script:
  - {actor: a, do: checkpoint, inject: kill_before, at: pointer}
  - {actor: b, do: read}
require: [checkpoint_killed, checkpoint_written]
