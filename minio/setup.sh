#!/bin/sh
# Makes the bucket `lakequake` in the MinIO at AWS_ENDPOINT_URL, and lets the key in
# AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY use the folders that trials make in it, and nothing else.
# It needs `mc`, MINIO_ROOT_USER and MINIO_ROOT_PASSWORD, and may be run again.
set -eu

MC_CONFIG_DIR=$(mktemp -d)
export MC_CONFIG_DIR
trap 'rm -rf "$MC_CONFIG_DIR"' EXIT

# As arguments, the secrets would show in the list of processes.
printf '%s\n' "$MINIO_ROOT_USER" "$MINIO_ROOT_PASSWORD" | mc alias set store "$AWS_ENDPOINT_URL"
mc mb --ignore-existing store/lakequake
mc admin policy create store lakequake "$(dirname "$0")/policy.json"
printf '%s\n' "$AWS_ACCESS_KEY_ID" "$AWS_SECRET_ACCESS_KEY" | mc admin user add store
mc admin policy attach store lakequake --user "$AWS_ACCESS_KEY_ID"
