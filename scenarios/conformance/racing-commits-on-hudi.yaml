version: 1
name: racing-commits-on-hudi
claim: Of two writers that change one file group, the one that takes the lock second is turned away.
formats: [hudi]
setup: [append]
script:
  # At its commit, a writer already holds the lock.
  - {actor: a, do: {update: {keys: 0..2}}, pause: {after: data}}
  - {actor: b, do: {update: {keys: 0..2}}}
  - {resume: a}
require: [update_committed, update_refused]
