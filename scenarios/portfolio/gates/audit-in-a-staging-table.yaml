version: 1
name: audit-in-a-staging-table
claim: A batch that fails its audit in a staging table never reaches the published one, and one that passes does.
params: {rows: 10}
tables: {published: {}, first: {}, second: {}}
setup:
  - {table: first, do: {append: $rows}}
  - {table: first, do: {append: {keys: 0..3}}}
  - {table: second, do: {append: $rows}}
script:
  - gate:
      name: the first batch has unique keys
      sql: select key from first group by key having count(*) > 1
      then: [derive: {from: first, by: whole, sql: "select key, part from input"}]
  - gate:
      name: the second batch has unique keys
      sql: select key from second group by key having count(*) > 1
      then: [derive: {from: second, by: whole, sql: "select key, part from input"}]
  - gate:
      name: only the second batch is published
      sql: >-
        select key from (select key, 1 as side from published union all select key, -1 from second)
        group by key having sum(side) <> 0
require: [gate_blocked, append_committed, gate_passed]
