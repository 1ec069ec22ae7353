version: 1
name: lost-commit-reply
claim: An append whose commit is applied, and answered with an error, commits once.
params: {fault: error_after, no_resend: nobody}
# `--set no_resend=deltalake` stops that client from sending a request twice.
settings: {$no_resend: {max_retries: 0}}
setup: [append]
script:
  - {actor: a, do: append, inject: $fault, at: commit}
require: [append_committed]
