version: 1
name: crashed-cleanup
claim: A cleanup killed in the middle of its deletions harms no retained version, and the next one finishes its work.
params: {rows: 10}
for_each: {retry: [never, blind, reconcile]}
table: {retention: 1h}
setup: [append: $rows, overwrite: $rows]
script:
  - {actor: writer, do: {append: $rows}, at: commit, inject: kill_before}
  - age: 2h
  - expire
  - {do: remove_orphans, at: {class: data, access: delete}, inject: kill_before}
  - {do: remove_orphans, at: {class: data, access: delete}, inject: kill_after, retry: $retry}
  # A Hudi cleaner leaves a rollback alone while the killed one's lease on it lasts.
  - age: 2h
  - remove_orphans
require: [remove_orphans_killed, leftovers_removed]
