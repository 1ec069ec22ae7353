version: 1
name: expire-on-iceberg
claim: Expiry drops the snapshots that are past retention by the clock.
formats: [iceberg]
table: {retention: 1s}
setup: [append, append, wait: 1100ms, append]
script: [expire]
require: [snapshots_expired]
