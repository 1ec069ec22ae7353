version: 1
name: delete-drops-neighbouring-file
claim: A delete that selects all of one file and part of another keeps the rest of the second.
table: {partition_by: [part]}
# One commit writes both files: the even keys to 8, and the odd keys to 9.
setup: [append: {keys: 0..10}]
script: [delete: {keys: 0..9}]
require: [delete_committed]
