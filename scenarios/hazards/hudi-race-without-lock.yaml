version: 1
name: hudi-race-without-lock
claim: A Hudi writer with no lock commits over a rival's update of the same rows, and the setup gets the blame.
formats: [hudi]
settings: {spark-hudi: {hoodie.write.concurrency.mode: single_writer}}
setup: [append]
script:
  - {actor: a, do: {update: {keys: 0..2}}, pause: commit}
  - {actor: b, do: {update: {keys: 0..2}}}
  - {resume: a}
require: [update_committed]
expect: [{kind: wrong_values, blame: configuration}]
