version: 1
name: orphan-removal-during-append
claim: Orphan removal at the default retention spares the new file of an append that has yet to commit.
params: {cleanup: remove_orphans}
setup: [append]
script:
  - {actor: a, do: append, pause: commit}
  - {actor: b, do: $cleanup}
  - {resume: a}
require: [append_committed]
