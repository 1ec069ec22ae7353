version: 1
name: append-with-create
claim: One commit creates the table with its first rows.
table: {partition_by: [part], columns: {amount: int}}
script: [append: {create: true}, read]
require: [append_committed, read_succeeded]
