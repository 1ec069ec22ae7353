version: 1
name: tag-with-remove
claim: A tag can be removed.
formats: [iceberg]
setup: [append, tag: {name: brief}]
script: [tag: {name: brief, remove: true}]
require: [tag_committed]
