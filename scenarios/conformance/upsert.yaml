version: 1
name: upsert
claim: An upsert replaces the rows whose keys exist, and inserts the others.
setup: [append]
script: [upsert: {keys: 8..12}]
require: [upsert_committed]
