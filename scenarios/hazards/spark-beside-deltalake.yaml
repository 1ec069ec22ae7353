version: 1
name: spark-beside-deltalake
claim: A Spark driver replaces a commit that deltalake made meanwhile, and the setup gets the blame. A client that commits conditionally loses nothing.
formats: [delta]
clients: [spark-delta@latest]
setup: [append]
actors:
  python: {client: deltalake@latest}
script:
  - {do: append, pause: commit}
  - {actor: python, do: append}
  - {resume: main}
require: [append_committed]
expect: [{kind: lost_version, blame: configuration, client: spark-delta@latest}]
