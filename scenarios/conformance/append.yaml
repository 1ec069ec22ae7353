version: 1
name: append
claim: An append adds its rows and keeps the others.
script: [append, append]
require: [append_committed]
