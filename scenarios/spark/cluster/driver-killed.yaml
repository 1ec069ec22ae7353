version: 1
name: driver-killed
claim: A driver that is killed while its executor writes, or before its commit, publishes nothing; the next driver publishes once.
clients: [spark-iceberg@latest, spark-delta@latest, spark-hudi@latest]
cluster: 2
exactly_once: true
setup: [append]
script:
  - {do: append, at: data, inject: kill_after, retry: reconcile}
  - {do: append, at: commit, inject: kill_before, retry: reconcile}
require: [killed_with_files_written, append_committed]
