version: 1
name: damaged-object
claim: A read of a damaged or missing file fails and returns no part of the table, and a restore to the version before it repairs the table.
params: {rows: 20}
for_each: {harm: [damage, vanish]}
setup: [append: $rows, mark: good]
script:
  - append: 5
  - {actor: reader, do: {read: {keys: newest 5}}, at: {class: data, access: read}, inject: $harm}
  - restore: good
  - {actor: afterwards, do: read}
require: [read_failed, restore_committed]
expect: {kind: missing_file, blame: store}
thresholds:
  afterwards.success_rate: {at_least: 1}
report: [main.rows_rolled_back, restore.max_ms]
