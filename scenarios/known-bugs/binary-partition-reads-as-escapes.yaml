version: 1
name: binary-partition-reads-as-escapes
claim: A binary partition value is read as it was written.
table: {columns: {code: binary}, partition_by: [code]}
script:
  - append: {values: [{code: ab}]}
  - read
