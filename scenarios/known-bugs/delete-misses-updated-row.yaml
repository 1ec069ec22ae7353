version: 1
name: delete-misses-updated-row
claim: Under snapshot isolation, a merge-on-read delete of a row that an update has changed meanwhile removes it or is refused.
formats: [iceberg]
params: {level: snapshot}
table:
  features: [merge_on_read]
  properties: {write.delete.isolation-level: $level, write.update.isolation-level: $level}
setup: [append]
script:
  - {actor: deleter, do: {delete: {keys: 1}}, pause: commit}
  - {actor: updater, do: {update: {keys: 1}}}
  - {resume: deleter}
require: [update_committed, commit_conflict, wrote_merge_on_read]
