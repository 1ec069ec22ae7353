version: 1
name: merge-truncates-fraction
claim: A merge that gives a long column a fraction is refused.
table: {columns: {units: long}}
setup: [append: {values: [{key: 1, units: 1}]}]
script:
  - upsert: {values: [{key: 1, units: 2.75}], as: {units: double}}
require: [upsert_failed]
