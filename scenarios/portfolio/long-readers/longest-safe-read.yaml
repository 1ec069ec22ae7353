version: 1
name: longest-safe-read
claim: Under eager cleanup, a reader has this long from the moment that its version is replaced until a file of it is deleted.
# Delta counts retention from a file's removal. Iceberg counts it from a snapshot's creation, so a
# version that was current for longer than the retention is safe for no time at all.
params: {rows: 20, retention: 2s, current_for: 2500ms, watch: 4s}
table: {retention: $retention}
setup: [append: $rows, append: $rows, wait: $current_for]
actors:
  cleaner: {do: [expire, remove_orphans], every: 500ms}
script: [compact, wait: $watch]
finally: [expire, remove_orphans]
require: [used_files_removed]
report: [main.longest_safe_read_s]
tries: 2
