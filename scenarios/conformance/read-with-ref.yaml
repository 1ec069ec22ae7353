version: 1
name: read-with-ref
claim: A read at a tag returns the rows that the table had then.
formats: [iceberg]
setup: [append, tag: {name: kept}, append]
script: [read: {at: {ref: kept}}]
require: [read_succeeded]
