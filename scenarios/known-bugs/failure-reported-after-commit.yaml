version: 1
name: failure-reported-after-commit
claim: An operation whose commit is applied, and answered with an error, does not report that it failed to commit.
for_each: {operation: [delete, update, upsert, overwrite, compact]}
params: {no_resend: nobody}
# `--set no_resend=deltalake` stops that client from sending a request twice.
settings: {$no_resend: {max_retries: 0}}
setup: [append, append]
script:
  - {actor: a, do: $operation, inject: error_after, at: commit}
