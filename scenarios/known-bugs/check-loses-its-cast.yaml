version: 1
name: check-loses-its-cast
claim: A row that breaks a check is refused.
params: {share: 0.7}
table: {columns: {share: float}}
script:
  - evolve_schema: {constrain: {name: other, check: share <> 0.7 OR share IS NULL}}
  - append: {values: [{share: 0.25}]}
  - append: {values: [{share: $share}]}
