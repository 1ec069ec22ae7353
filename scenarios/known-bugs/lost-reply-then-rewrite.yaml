version: 1
name: lost-reply-then-rewrite
claim: An append whose commit reply is lost does not bring its rows back after a delete or an update.
for_each: {rival: [delete, update]}
params: {no_resend: nobody}
# `--set no_resend=deltalake` stops that client from sending a request twice.
settings: {$no_resend: {max_retries: 0}}
setup: [append]
script:
  - {actor: a, do: append, pause: {after: commit}}
  # Only the new file holds these keys. A rival that removes an older file makes the resend conflict.
  - {actor: b, do: {$rival: {keys: newest 5}}}
  - {resume: a, inject: error_after}
require: [append_committed]
