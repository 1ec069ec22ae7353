version: 1
name: upgrade-from-first-format
claim: A table that was written in Iceberg's format 1 can be read and written after an upgrade to 3.
formats: [iceberg]
params: {to: 3}
table: {format_version: 1}
setup: [append]
script: [upgrade: $to, append, read]
require: [upgrade_committed]
