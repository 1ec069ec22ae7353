version: 1
name: null-struct-gains-fields
claim: A null in a struct column is stored as a null, and not as a struct.
table: {columns: {nested: struct}}
script: [append: {rows: 200}, read]
require: [append_committed]
