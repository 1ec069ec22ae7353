version: 1
name: delta-vacuum-live-file
claim: A vacuum takes the files that an overwrite replaced, and no live one.
clients: [delta-rs, delta-rs+vacuum-live-file]
table: {retention: 1h}
setup: [append: {rows: 4}, overwrite: {rows: 4}, age: 2h]
script:
  - vacuum
require: [used_files_removed]
expect:
  - {kind: missing_file, blame: client, client: delta-rs+vacuum-live-file}
