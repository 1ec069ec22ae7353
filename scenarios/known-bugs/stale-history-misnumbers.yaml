version: 1
name: stale-history-misnumbers
claim: A handle that another writer has overtaken lists each commit under its own version.
formats: [delta]
params: {handle: load}
setup: [append]
script:
  - {actor: a, do: $handle}
  - {actor: b, do: append}
  - {actor: a, do: history}
require: [history_succeeded]
