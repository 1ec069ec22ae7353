version: 1
name: rewrite-manifests
claim: Rewritten manifests name the same rows.
formats: [iceberg]
setup: [append, append]
script: [rewrite_manifests]
require: [rewrite_manifests_committed]
