version: 1
name: executor-killed
claim: A write whose executor is killed after it has written a file publishes each row once, and leaves that file out.
clients: [spark-iceberg@latest, spark-delta@latest, spark-hudi@latest]
cluster: 2
exactly_once: true
setup: [append]
script:
  - {do: append, at: data, inject: kill_executor}
  - {do: {update: {keys: 5..15}}, at: data, inject: kill_executor}
require: [append_committed, update_committed, commit_left_out_files]
