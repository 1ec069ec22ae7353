version: 1
name: expire-on-delta
claim: Expiry removes the old log behind a checkpoint.
formats: [delta]
table: {retention: 1h}
setup: [append, append, checkpoint, age: 2h]
script: [expire]
require: [log_trimmed]
