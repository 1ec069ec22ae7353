version: 1
name: checkpoint
claim: A checkpoint holds what the log holds.
formats: [delta]
setup: [append, append]
script: [checkpoint]
require: [checkpoint_written]
