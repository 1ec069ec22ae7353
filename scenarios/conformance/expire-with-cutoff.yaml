version: 1
name: expire-with-cutoff
claim: Expiry drops the snapshots from before the cut-off, and no others.
formats: [iceberg]
table: {retention: 1h}
setup: [append, append, age: 2h, append, append]
script: [expire]
require: [snapshots_expired]
