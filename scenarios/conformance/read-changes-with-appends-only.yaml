version: 1
name: read-changes-with-appends-only
claim: An incremental read returns the rows that were appended after a version.
formats: [iceberg, hudi]
setup: [append, mark: first, append, append]
script: [read_changes: {after: {mark: first}, appends_only: true}]
require: [read_changes_succeeded]
