version: 1
name: create-at-version
claim: A new table has the format version that was asked for.
table: {format_version: {delta: 3, iceberg: 1, hudi: 8}}
script: [create, append]
require: [create_committed, append_committed]
