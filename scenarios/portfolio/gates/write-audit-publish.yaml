version: 1
name: write-audit-publish
claim: A batch that fails its audit on a branch never reaches readers of main, and one that passes does.
formats: [iceberg]
params: {rows: 10}
setup: [append: $rows]
actors:
  reader: {do: [read], every: 300ms}
script:
  - branch: audit
  - append: {keys: 0..3, branch: audit}
  - gate: &audit
      name: keys are unique
      branch: audit
      sql: select key from main group by key having count(*) > 1
      then: [restore: {ref: audit}]
      otherwise: [branch: {name: audit}]
  - append: {rows: $rows, branch: audit}
  - gate: *audit
finally:
  - gate: {name: no blocked row is on main, sql: select key from main group by key having count(*) > 1}
require: [gate_blocked, restore_committed, read_succeeded]
