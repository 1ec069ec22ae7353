version: 1
name: vacuum-during-append
claim: A plain vacuum deletes old files and spares those of an append that has not committed yet.
formats: [delta]
table: {retention: 1s}
# Real time passes, since not every client can be told what to take for old.
setup: [append: {rows: 10}, overwrite: {rows: 10}, wait: 1500ms]
script:
  - {actor: a, do: append, pause: {before: commit}}
  - {actor: b, do: vacuum}
  - {resume: a}
require: [used_files_removed, append_succeeded]
