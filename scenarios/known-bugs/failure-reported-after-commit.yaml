version: 1
name: failure-reported-after-commit
claim: An operation whose commit is applied, and answered with an error, does not report that it failed to commit.
for_each: {operation: [delete, update, upsert, overwrite, compact]}
params: {settings: {}}
settings: {deltalake: $settings, delta-rs: $settings}
setup: [append, append]
script:
  - {actor: a, do: $operation, inject: error_after, at: commit}
