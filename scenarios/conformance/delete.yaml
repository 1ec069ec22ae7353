version: 1
name: delete
claim: A delete removes the rows that each kind of filter selects.
setup: [append, append]
script: [delete: {keys: 0}, delete: {keys: 2 4}, delete: {keys: 6..12}, delete: {part: p1}, delete]
require: [delete_committed]
