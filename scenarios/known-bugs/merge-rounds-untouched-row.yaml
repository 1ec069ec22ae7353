version: 1
name: merge-rounds-untouched-row
claim: A merge leaves a row that it does not match as it was.
table: {columns: {serial: long}}
script:
  - append: {values: [{key: 1}, {key: 2, serial: 9007199254740993}]}
  - upsert: {values: [{key: 1}], as: {serial: double}}
