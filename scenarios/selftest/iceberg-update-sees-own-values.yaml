version: 1
name: iceberg-update-sees-own-values
claim: An update's assignments all see the row as it was.
clients: [iceberg-reference, iceberg-reference+update-sees-own-values]
table: {columns: {x: int, y: int}}
script:
  - append: {values: [{x: 1, y: 2}]}
  - update: {set: {x: {column: y}, y: {column: x}}}
expect:
  - {kind: wrong_values, blame: client, client: iceberg-reference+update-sees-own-values}
