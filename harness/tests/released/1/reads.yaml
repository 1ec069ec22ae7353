version: 1
name: reads
claim: A read returns the rows that remain.
table: {features: merge_on_read}
script: [append, append, delete: {keys: 0}, read]
