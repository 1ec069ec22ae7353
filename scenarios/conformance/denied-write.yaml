version: 1
name: denied-write
claim: A write that the store denies is reported as an error, and the driver goes on.
setup: [append]
script:
  - {do: append, inject: deny, at: data}
  - append
require: [append_failed, append_committed]
