version: 1
name: vacuum
claim: A vacuum deletes the files that have been out of use for longer than the retention.
formats: [delta, hudi]
table: {retention: 1s}
setup: [append, overwrite, age: 1h]
script: [vacuum]
require: [used_files_removed]
