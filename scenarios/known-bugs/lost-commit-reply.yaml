version: 1
name: lost-commit-reply
claim: An append whose commit is applied, and answered with an error, commits once.
params: {fault: error_after, settings: {}}
settings: {deltalake: $settings, delta-rs: $settings}
setup: [append]
script:
  - {actor: a, do: append, inject: $fault, at: commit}
require: [append_committed]
