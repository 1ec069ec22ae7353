version: 1
name: upsert-after-new-column
claim: An upsert works on a table that has just gained a column.
setup: [append]
script: [evolve_schema: {add: {column: extra}}, upsert: {keys: 0..2}]
require: [evolve_schema_committed]
