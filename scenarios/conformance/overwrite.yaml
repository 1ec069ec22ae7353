version: 1
name: overwrite
claim: An overwrite replaces every row.
setup: [append, append]
script: [overwrite]
require: [overwrite_committed]
