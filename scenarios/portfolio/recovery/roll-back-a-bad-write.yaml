version: 1
name: roll-back-a-bad-write
claim: A restore undoes a bad overwrite exactly. What was written after it is lost too, and counted.
params: {rows: 20}
setup: [append: $rows, append: $rows, mark: good]
script:
  - overwrite: 3
  - append: 5
  - restore: good
  - read
require: [restore_committed]
report: [main.rows_rolled_back, restore.max_ms]
