version: 1
name: task-runs-twice
claim: Where two attempts at one task have each written its file, the commit has the rows once.
clients: [spark-iceberg@latest, spark-delta@latest, spark-hudi@latest]
cluster: {workers: 2, speculate_after: 10s}
exactly_once: true
setup: [append]
script:
  # The file is stored, and its task hears nothing, so Spark starts the task on the other worker too.
  - {do: append, at: data, inject: {fault: hang, for: 5m}}
require: [append_committed, commit_left_out_files]
tries: 2
