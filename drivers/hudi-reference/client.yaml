name: hudi-reference
format: hudi
source: builtin

defects:
  - compaction-skips-deletes
  - reads-failed-write
