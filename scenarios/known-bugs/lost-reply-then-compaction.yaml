version: 1
name: lost-reply-then-compaction
claim: An append whose commit reply is lost appears once, even if a compaction runs before the retry.
params: {no_resend: nobody}
# `--set no_resend=deltalake` stops that client from sending a request twice.
settings: {$no_resend: {max_retries: 0}}
setup: [append: {rows: 10}, append: {rows: 10}]
script:
  - {actor: a, do: {append: {rows: 5}}, pause: {after: commit}}
  - {actor: b, do: compact}
  - {resume: a, inject: {fault: error_after, status: 500}}
require: [compaction_committed]
