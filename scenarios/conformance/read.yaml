version: 1
name: read
claim: A read returns the rows that each kind of filter selects.
table: {parts: [p0, null]}
setup: [append, append]
script: [read, read: {keys: 3}, read: {keys: 2 14}, read: {keys: 6..12}, read: {part: p0}, read: {part: none}, read: {keys: 99}]
require: [read_succeeded]
