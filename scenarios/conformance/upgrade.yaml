version: 1
name: upgrade
claim: An upgrade raises the format version, and changes no row.
table: {format_version: {delta: 2, iceberg: 1, hudi: 8}}
setup: [append]
script: [upgrade: {delta: 4, iceberg: 2, hudi: 9}]
require: [upgrade_committed]
