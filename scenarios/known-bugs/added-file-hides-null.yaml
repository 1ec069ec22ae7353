version: 1
name: added-file-hides-null
claim: A file with a null and a value in its partition column is not added as that value's partition.
params: {as_file: true}
table: {columns: {shelf: int}, partition_by: [shelf]}
setup: [append: {values: [{shelf: 1}]}]
script:
  - append: {values: [{shelf: 21}, {shelf: null}], as_file: $as_file}
