version: 1
name: crashed-create
claim: A creation that is killed before its commit leaves nothing in the way of the next, and one killed after it leaves a table that works.
params: {rows: 10}
tables: {made: {}, unmade: {}}
# Hudi creates a table by writing its properties file, a `pointer`.
script:
  # The check of recovery creates this table anew.
  - {table: unmade, do: create, at: {class: commit, or: pointer}, inject: kill_before}
  - {table: made, do: create, at: {class: commit, or: pointer}, inject: kill_after}
  - {table: made, do: {append: $rows}}
require: [create_killed, killed_after_commit, append_committed]
