version: 1
name: long-readers-get-a-part
claim: A reader whose files are cleaned away under it gets an error, and never a part of its version.
clients: [iceberg-reference, iceberg-reference+read-skips-missing-file]
table: {retention: 1h}
setup: [append: 4, append: 4]
script:
  - {actor: reader, do: read, pause: {before: {class: data, access: read}}}
  - compact
  - age: 2h
  - expire
  - remove_orphans
  - resume: reader
require: [used_files_removed]
expect:
  - {kind: wrong_read, blame: client, client: iceberg-reference+read-skips-missing-file}
