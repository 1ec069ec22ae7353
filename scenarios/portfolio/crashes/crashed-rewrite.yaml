version: 1
name: crashed-rewrite
claim: A change of rows that is killed after a file write, before its commit or during it is published whole or not at all.
params: {rows: 20}
for_each: {operation: [overwrite, delete, update, upsert], retry: [never, blind, reconcile]}
setup: [append: $rows]
script:
  - {do: {$operation: {keys: 0..3}}, at: {class: data, or: delete_file}, inject: kill_after, retry: $retry}
  - {do: {$operation: {keys: 4..7}}, at: commit, inject: kill_before, retry: $retry}
  - {do: {$operation: {keys: 8..11}}, at: commit, inject: kill_after, retry: $retry}
require: [killed_with_files_written, killed_after_commit]
