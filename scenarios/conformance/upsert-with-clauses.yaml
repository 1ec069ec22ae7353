version: 1
name: upsert-with-clauses
claim: A merge applies to each row the first clause whose conditions hold.
table: {columns: {units: long, colour: string}}
setup:
  - append: {values: [{units: 1, colour: red}, {units: 2, colour: green}, {units: 3, colour: blue}]}
script:
  - upsert:
      values: [{key: 0, units: 7}, {key: 1, units: 8}, {key: 5, units: 9}, {key: 6, units: 0}]
      clauses:
        - {when: matched, target: "colour = 'red'", delete: true}
        - {when: matched, take: units}
        - {when: not_matched, source: units > 0}
        - {when: not_matched_by_source, set: {colour: grey}}
require: [upsert_committed]
