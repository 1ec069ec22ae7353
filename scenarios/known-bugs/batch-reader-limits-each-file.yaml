version: 1
name: batch-reader-limits-each-file
claim: A limit holds for a whole read, however many files it has.
setup: [append, append]
script: [append, read: {limit: 4, via: batches}]
