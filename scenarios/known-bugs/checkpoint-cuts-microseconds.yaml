version: 1
name: checkpoint-cuts-microseconds
claim: After a checkpoint, a filter still finds a time by its microseconds.
table: {columns: {seen: timestamp}}
script:
  - append: {values: [{seen: "2024-01-31 12:00:00.000100"}, {seen: "2024-01-31 12:00:00.000700"}]}
  - {do: checkpoint, optional: true}
  - read: {where: "seen > '2024-01-31 12:00:00.000500'"}
