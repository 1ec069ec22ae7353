version: 1
name: append-with-stream
claim: A streaming query that is killed after its commit resumes, and does not write the batch again.
setup: [append]
script:
  - {do: {append: {stream: true}}, inject: kill_after, at: commit}
  - append: {stream: true}
require: [killed_after_commit, retried]
