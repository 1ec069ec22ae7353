version: 1
name: crashed-metadata-change
claim: A change of properties or of the schema that is killed around its commit is published whole or not at all.
params: {rows: 10}
for_each: {retry: [never, blind, reconcile]}
setup: [append: $rows]
script:
  - {do: {set_properties: {delta.checkpointInterval: 50}}, at: commit, inject: kill_before, retry: $retry}
  - {do: {set_properties: {delta.checkpointInterval: 60}}, at: commit, inject: kill_after, retry: $retry}
  - {do: {evolve_schema: {add: first}}, at: commit, inject: kill_before, retry: $retry}
  # A retry could only be told that the column exists.
  - {do: {evolve_schema: {add: second}}, at: commit, inject: kill_after}
  - append: $rows
require: [killed_after_commit, append_committed]
