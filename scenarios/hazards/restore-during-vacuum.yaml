version: 1
name: restore-during-vacuum
claim: A restore to a version past retention loses files to a vacuum that has chosen them, and the retention gets the blame.
formats: [delta]
table: {retention: 1s}
setup: [append, mark: old, overwrite, age: 1h]
script:
  - {actor: a, do: vacuum, pause: {before: {class: data, access: delete}}}
  - {actor: b, do: {restore: {mark: old}}}
  - {resume: a}
require: [restore_committed]
expect: [{kind: missing_file, blame: configuration}]
