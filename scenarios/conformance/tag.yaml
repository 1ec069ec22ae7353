version: 1
name: tag
claim: A tag points at the version that was asked for.
formats: [iceberg]
setup: [append, mark: first, append]
script: [tag: {name: kept, at: {mark: first}}]
require: [tag_committed]
