version: 1
name: crashed-checkpoint
claim: A checkpoint that is killed around its file or its pointer hides no commit.
formats: [delta]
params: {rows: 10}
for_each: {retry: [never, blind, reconcile]}
setup: [append: $rows, checkpoint, append: $rows]
script:
  - {do: checkpoint, at: checkpoint, inject: kill_before}
  - {do: checkpoint, at: checkpoint, inject: kill_after, retry: $retry}
  - append: $rows
  - {do: checkpoint, at: pointer, inject: kill_after, retry: $retry}
  - read
require: [checkpoint_killed, checkpoint_written, read_succeeded]
