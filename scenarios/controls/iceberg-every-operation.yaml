version: 1
name: iceberg-every-operation
claim: With no fault and no rival, each operation that an Iceberg client has does what it says.
formats: [iceberg]
table:
  partition_by: [part]
  retention: 1h
  columns: {small: int, seen: timestamp, price: double, note: string}
setup: [append: {rows: 10}, mark: first, append: {rows: 10}, tag: {name: kept}, branch: {name: side}]
script:
  - append: {rows: 10}
  - {do: {read_changes: {after: {mark: first}, appends_only: true}}, optional: true}
  - {do: {delete: {keys: 1 2}}, optional: true}
  - {do: {update: {keys: 3 4}}, optional: true}
  - {do: {upsert: {keys: 2 5 6}}, optional: true}
  - {do: {overwrite: {rows: 4, part: p0}}, optional: true}
  - {do: {overwrite: {rows: 4, part: p1, dynamic: true}}, optional: true}
  - read: {keys: 0..35}
  - read: {part: p1, at: {mark: first}}
  - {do: {read: {at: {mark: first, by_time: true}}}, optional: true}
  - read: {at: {ref: kept}}
  - {do: {append: {rows: 4, branch: side}}, optional: true}
  - {do: {delete: {keys: 7, branch: side}}, optional: true}
  - {do: {upsert: {keys: 7 8, branch: side}}, optional: true}
  - {do: {overwrite: {rows: 4, part: p0, branch: side}}, optional: true}
  - read: {at: {ref: side}}
  - {do: {restore: {ref: kept}}, optional: true}
  - {do: {restore: {mark: first, by_time: true}}, optional: true}
  - {do: {restore: {back: 1}}, optional: true}
  - {do: {tag: {name: brief}}, optional: true}
  - {do: {tag: {name: brief, remove: true}}, optional: true}
  - {do: {branch: {name: other, at: {mark: first}}}, optional: true}
  - {do: {branch: {name: side, remove: true}}, optional: true}
  - set_properties: {owner: tests}
  - evolve_schema: {add: {column: extra, type: map}}
  - {do: {evolve_schema: {rename: {column: price, to: cost}}}, optional: true}
  - {do: {evolve_schema: {widen: {column: small, type: long}}}, optional: true}
  - evolve_schema: {drop: note}
  - {do: {append: {rows: 4, new_column: added}}, optional: true}
  - append: {rows: 4}
  - read
  - {do: {overwrite: {rows: 4}}, optional: true}
  - age: 2h
  - expire
  - history
require: [read_succeeded, history_succeeded, evolve_schema_succeeded, snapshots_expired]
