version: 1
name: lost-reply-then-compaction
claim: "An append whose commit reply is lost appears once, even if a compaction runs before the retry."
clients: [delta-rs]
seed: 4953040039192635
settings: {nobody: {max_retries: 0}}
setup:
  - {append: {rows: 10}}
  - {append: {rows: 10}}
script:
  - {do: {append: {rows: 5}}, actor: a, pause: {after: commit}}
  - {do: compact, actor: b}
  - {resume: a, inject: {fault: error_after, status: 500}}
require: [compaction_committed]
