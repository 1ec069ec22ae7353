version: 1
name: drop-of-newest-column
claim: A column can be dropped again, though that gives the table a schema that it has had.
formats: [iceberg]
setup: [append]
script: [evolve_schema: {add: {column: extra}}, evolve_schema: {drop: extra}]
require: [evolve_schema_committed]
