version: 1
name: crashed-compaction
claim: A compaction killed after a file write, before its commit or during it changes no row.
params: {rows: 10}
for_each: {retry: [never, blind, reconcile]}
setup: [append: $rows, append: $rows]
script:
  - {do: compact, at: data, inject: kill_after, retry: $retry}
  - {actor: writer, do: {append: $rows}}
  - {do: compact, at: commit, inject: kill_before, retry: $retry}
  - {actor: writer, do: {append: $rows}}
  - {do: compact, at: commit, inject: kill_after, retry: $retry}
require: [killed_with_files_written, killed_after_commit]
