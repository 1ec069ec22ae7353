version: 1
name: consumer-falls-behind
claim: An incremental consumer whose offset is past retention gets an error or the whole feed, and never one with a hole in it.
params: {rows: 10}
tables:
  events: {retention: 1s, features: [change_feed]}
  copy: {retention: 1s}
setup: [append: $rows]
script:
  - &consume {actor: consumer, table: copy, do: {derive: {from: events, by: appends, sql: "select key, part from input"}}}
  - append: $rows
  - *consume
  - gate: {name: the consumer kept up, sql: select key from events except select key from copy}
  - append: $rows
  - compact
  - append: $rows
  - age: 2s
  - append: $rows
  - {do: checkpoint, optional: true}
  - expire
  - remove_orphans
  - {<<: *consume, actor: late_consumer}
require: [gate_passed, used_files_removed]
# Hudi's rows carry their commit's time, so it can give the feed from the compacted file.
report: [late_consumer.success_rate]
