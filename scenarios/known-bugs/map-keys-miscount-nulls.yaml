version: 1
name: map-keys-miscount-nulls
claim: A column's count of nulls is its own, though a map's field has the same name.
table: {columns: {labels: map}}
script: [append: {rows: 200}]
