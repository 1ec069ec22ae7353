version: 1
name: stalled-writer-in-log-gap
claim: A writer that stalls for longer than the log's retention commits behind a checkpoint, and the retention gets the blame.
formats: [delta]
table: {retention: 1h}
setup: [append]
script:
  - {actor: a, do: append, pause: commit}
  - {actor: b, do: append}
  - {actor: b, do: append}
  - {actor: b, do: checkpoint}
  - age: 2d
  - {actor: b, do: expire}
  - {resume: a}
require: [log_trimmed, append_succeeded]
expect: [{kind: lost_version, blame: configuration}]
