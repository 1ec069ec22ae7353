version: 1
name: resend-after-gateway-error
claim: A delete whose commit is applied and answered by a gateway's error leaves every file that the table uses.
formats: [iceberg]
for_each: {status: [502, 503, 504]}
setup: [append]
script:
  - {do: {delete: {keys: 1 2}}, at: commit, inject: {fault: error_after, status: $status}}
require: [delete_committed]
