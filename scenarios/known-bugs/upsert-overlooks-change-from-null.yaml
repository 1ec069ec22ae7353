version: 1
name: upsert-overlooks-change-from-null
claim: An upsert whose only change is from null to a value takes effect.
table: {columns: {units: long}}
setup: [append: {values: [{key: 1, units: null}]}]
script:
  - upsert: {values: [{key: 1, units: 40}], keep: true}
