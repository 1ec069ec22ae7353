version: 1
name: travel-to-cleaned-time
claim: Time travel to before the oldest log entry fails, and gives no later version.
formats: [delta]
params: {then: expire}
table: {retention: 1s, properties: {delta.enableExpiredLogCleanup: "false"}}
setup: [append: 1, mark: early, age: 2s]
script: [append: 1, checkpoint, $then, read: {at: {mark: early, by_time: true}}, read]
require: [checkpoint_written]
