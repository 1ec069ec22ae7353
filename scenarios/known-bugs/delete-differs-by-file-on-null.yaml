version: 1
name: delete-differs-by-file-on-null
claim: A delete treats a null in the same way in every file.
table: {columns: {units: long}}
script:
  - append: {values: [{key: 1}]}
  - append: {values: [{key: 2}, {key: 3, units: 7}, {key: 4, units: 3}]}
  - delete: {where: units <> 7}
