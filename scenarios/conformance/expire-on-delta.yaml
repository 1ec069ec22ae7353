version: 1
name: expire-on-delta
claim: Expiry removes the old log behind a checkpoint.
formats: [delta]
table: {retention: 1h}
# Spark trims the log by whole days.
setup: [append, append, checkpoint, age: 2d]
script: [expire]
require: [log_trimmed]
