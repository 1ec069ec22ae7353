version: 1
name: single-write
claim: One write is published once and whole, or not at all, and its client says which.
for_each:
  write:
    append: append
    upsert: {upsert: {keys: 8..12}}
setup: [append]
script: [$write]
