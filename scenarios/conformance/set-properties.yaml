version: 1
name: set-properties
claim: A property is set as it was given.
setup: [append]
script: [set_properties: {delta.checkpointInterval: 50}]
require: [set_properties_committed]
