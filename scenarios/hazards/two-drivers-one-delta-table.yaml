version: 1
name: two-drivers-one-delta-table
claim: Of two Spark drivers that write one Delta table on S3, the later replaces the other's commit, and the setup gets the blame. A client that commits conditionally loses nothing.
formats: [delta]
setup: [append]
script:
  - {actor: a, do: append, pause: commit}
  - {actor: b, do: append}
  - {resume: a}
require: [append_committed]
expect: [{kind: lost_version, blame: configuration, client: spark-delta@latest}]
