version: 1
name: colon-in-partition-name
claim: A query reads a table whatever its partition column is called.
params: {by: '"a:b"'}
table: {columns: {"a:b": long}, partition_by: [$by]}
script:
  - append: {values: [{"a:b": 1}]}
  - read: {via: sql}
