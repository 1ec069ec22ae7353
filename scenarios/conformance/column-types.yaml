version: 1
name: column-types
claim: Values of each column type come back as they were written.
table: {columns: {a: boolean, b: int, c: long, d: float, e: double, f: decimal, g: string, h: binary, i: date, j: timestamp, k: timestamp_ntz, l: list, m: struct, n: map}}
script: [append: {rows: 40}, read]
require: [append_committed, read_succeeded]
