version: 1
name: resent-commit-cleanup
claim: A delete whose commit is applied, resent on the way and then answered with a conflict leaves every file that the table uses.
# Delta's case is another: there the resend meets a log entry, not a catalog.
formats: [iceberg]
setup: [append: {rows: 10}]
script:
  # The keys are only some of their file's, so the delete rewrites it.
  - {actor: a, do: {delete: {keys: 1 2}}, inject: deliver_twice, at: commit}
require: [delete_committed, commit_conflict]
