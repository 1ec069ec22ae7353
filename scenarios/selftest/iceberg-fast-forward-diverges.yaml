version: 1
name: iceberg-fast-forward-diverges
claim: A fast-forward to a branch that does not descend from main is refused.
clients: [iceberg-reference, iceberg-reference+fast-forward-diverges]
setup: [append, branch: audit, append: {branch: audit}]
script:
  - restore: {ref: audit, fast_forward: true}
  - append
  - restore: {ref: audit, fast_forward: true}
expect:
  - {kind: invalid_write, blame: client, client: iceberg-reference+fast-forward-diverges}
