version: 1
name: update
claim: An update changes each selected row once.
setup: [append, append]
script: [update: {keys: 2..6}, update: {keys: 4 12}, update]
require: [update_committed]
