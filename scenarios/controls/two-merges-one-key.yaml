version: 1
name: two-merges-one-key
claim: Two merges of one key that overlap leave one row with that key, whether the key is old or new.
formats: [delta]
isolation: write_serializable
for_each: {key: [1, 100]}
setup: [append: {rows: 10}]
script:
  - {actor: a, do: {upsert: {keys: $key}}, pause: {before: commit}}
  - {actor: b, do: {upsert: {keys: $key}}}
  - {resume: a}
require: [upsert_committed, commit_conflict]
