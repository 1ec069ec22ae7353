version: 1
name: travel-to-cleaned-version
claim: Time travel to a version whose files have been cleaned away gives an error, and never an empty table.
formats: [hudi]
table: {retention: 1s}
setup: [append, append, mark: pinned, append]
script: [compact, age: 2s, vacuum, read: {at: pinned}]
require: [used_files_removed, read_failed]
