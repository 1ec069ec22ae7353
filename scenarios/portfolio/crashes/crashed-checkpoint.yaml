version: 1
name: crashed-checkpoint
claim: A checkpoint that is killed around its file or its pointer hides no commit.
formats: [delta]
params: {rows: 10}
setup: [append: $rows, checkpoint, append: $rows]
script:
  - {do: checkpoint, at: checkpoint, inject: kill_before}
  - {do: checkpoint, at: checkpoint, inject: kill_after}
  - append: $rows
  - {do: checkpoint, at: pointer, inject: kill_after}
  - read
require: [checkpoint_killed, checkpoint_written, read_succeeded]
