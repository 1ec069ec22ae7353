version: 1
name: history
claim: The history lists each version once.
setup: [append, append]
script: [history]
require: [history_succeeded]
