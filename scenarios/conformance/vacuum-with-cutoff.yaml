version: 1
name: vacuum-with-cutoff
claim: A vacuum deletes the files that went out of use before the cut-off, and no others.
formats: [delta, hudi]
table: {retention: 1h}
setup: [append, overwrite, age: 2h, overwrite]
script: [vacuum]
require: [used_files_removed]
