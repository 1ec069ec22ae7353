version: 1
name: every-key
claim: "A stored scenario loses nothing."
formats: [iceberg]
clients: [iceberg-reference]
seed: 7
settings: {iceberg-reference: {commit_retries: 3}}
cluster: {workers: 3, speculate_after: "5s"}
isolation: write_serializable
exactly_once: true
table: {partition_by: [part], parts: [a, null, ""], retention: "1h", format_version: {delta: 7, iceberg: 2}, features: [change_feed], properties: {"a.b": false, empty: ""}, columns: {seen: timestamp, amount: int}, payload_bytes: 8}
setup:
  - checkpoint
  - create
  - {mark: start}
actors: {writer: {do: [{append: {rows: 1}}, load], count: 2, client: {iceberg: iceberg-reference}, repeat: 3, every: "10ms", retry: reconcile}, reader: {do: [read], outdated: true}, b: {}}
script:
  - {append: {keys: "0..10", part: a, branch: side, txn: app, new_column: extra}}
  - {overwrite: {rows: 2, keys: "1 5 9", part: a, branch: side, dynamic: true}}
  - {delete: {keys: "random 5", part: a, branch: side}}
  - {update: {keys: "hot 5"}}
  - {upsert: {keys: "newest 5", part: a, branch: side}}
  - {upsert: {rows: 2}}
  - {read: {keys: 7, part: a, at: {mark: start, by_time: true}}}
  - {read: {at: {}}}
  - {read: {at: {oldest: true}}}
  - {append: {malformed: true}}
  - {append: {stream: true}}
  - {append: {create: true}}
  - {read_changes: {after: {back: 2}, appends_only: true}}
  - history
  - {compact: {part: a, z_order: true, incremental: true}}
  - rewrite_manifests
  - {restore: {ref: side}}
  - restore
  - {tag: {name: t, at: {back: 0}}}
  - {branch: {name: side, remove: true}}
  - {set_properties: {fault: false}}
  - {evolve_schema: {add: {column: c, type: string}}}
  - {evolve_schema: {drop: c}}
  - {evolve_schema: {rename: {column: c, to: d}}}
  - {evolve_schema: {widen: amount}}
  - {upgrade: 2}
  - {wait: "1s 500ms"}
  - {do: append, actor: b, pause: {before: data}, retry: blind, optional: true}
  - {resume: b, pause: {after: commit}}
  - {resume: b, inject: {fault: error_after, status: 503}}
  - {do: read, at: catalog_load, inject: stale_read}
faults:
  - {inject: {fault: hang, for: "2s"}, at: {class: data, or: delete_file, access: write, occurrence: 2, step: part, resend: 0}, actor: writer, operation: append, chance: 0.25, times: 3, skip: 1}
finally:
  - {age: "2h"}
  - expire
  - vacuum
  - remove_orphans
require: [retried, wrote_change_feed]
expect:
  - {kind: lost_rows, blame: client, client: "iceberg-reference+false-ack"}
tries: 1
deadline: "2m"
