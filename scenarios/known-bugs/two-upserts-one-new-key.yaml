version: 1
name: two-upserts-one-new-key
claim: Two upserts of one new key that overlap leave one row with that key, or one of them is refused.
isolation: write_serializable
setup: [append: {rows: 10}]
script:
  - {actor: a, do: {upsert: {keys: 100}}, pause: {before: commit}}
  - {actor: b, do: {upsert: {keys: 100}}}
  - {resume: a}
require: [upsert_committed, commit_conflict]
