version: 1
name: expiry-against-new-tag
claim: A tag that is set on a snapshot which an expiry has already chosen is lost, since a commit can assert only the refs that it knows by name.
formats: [iceberg]
table: {retention: 1h}
setup: [append: {rows: 10}, mark: first, append: {rows: 10}, age: 2h]
script:
  - {actor: a, do: expire, pause: {before: commit}}
  - {actor: b, do: {tag: {name: kept, at: {mark: first}}}}
  - {resume: a}
require: [tag_committed, snapshots_expired]
expect: {kind: lost_ref, blame: protocol}
