version: 1
name: expire-with-cutoff-on-hudi
claim: Expiry moves old instants to the archive, and the table keeps their rows.
formats: [hudi]
table: {retention: 1h}
setup: [append, append, append, append, age: 2h]
script: [expire, read]
require: [log_trimmed, read_succeeded]
