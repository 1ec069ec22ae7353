version: 1
name: append-with-merge-schema
claim: An append can add a column by writing it.
setup: [append]
script: [append: {new_column: added}, read]
require: [append_committed]
