version: 1
name: delete-with-or-spares-null
claim: A delete takes a row that meets one side of an OR, whatever the other side gives.
table: {columns: {units: long, price: long}}
script:
  - append: {values: [{units: 1}, {units: 2, price: 5}, {units: 3, price: 9}]}
  - delete: {where: price = 9 OR units = 1}
