version: 1
name: crashed-table-change
claim: A change of refs, partitioning or manifests that is killed around its commit is published whole or not at all.
formats: [iceberg]
params: {rows: 10}
for_each:
  change:
    tag: {tag: kept}
    branch: {branch: side}
    partitioning: {evolve_partitioning: [part]}
    manifests: rewrite_manifests
  retry: [never, blind, reconcile]
setup: [append: $rows, append: $rows]
script:
  - {do: $change, at: commit, inject: kill_before}
  - {do: $change, at: commit, inject: kill_after, retry: $retry}
  - append: $rows
require: [killed_after_commit, append_committed]
