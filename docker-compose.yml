# MinIO with a bucket and a key that can use only that bucket, and lakequake beside it.
#
#   docker compose run --rm lakequake
#
# No port is published, so the default passwords open nothing outside these containers.
name: lakequake

x-root: &root
  MINIO_ROOT_USER: root
  MINIO_ROOT_PASSWORD: ${MINIO_ROOT_PASSWORD:-root-of-this-minio}
x-key: &key
  AWS_ENDPOINT_URL: http://minio:9000
  AWS_ACCESS_KEY_ID: lakequake
  AWS_SECRET_ACCESS_KEY: ${LAKEQUAKE_SECRET_KEY:-key-of-this-harness}

services:
  minio:
    build: minio
    command: [minio, server, /data]
    environment:
      <<: *root
      MINIO_BROWSER: "off"
      MINIO_UPDATE: "off"
    healthcheck:
      test: [CMD, mc, ready, local]
      interval: 2s
      timeout: 5s
      retries: 30

  setup:
    build: minio
    entrypoint: [sh, /setup/setup.sh]
    environment:
      <<: [*root, *key]
    volumes: ["./minio:/setup:ro"]
    depends_on:
      minio: {condition: service_healthy}

  lakequake:
    build: .
    image: lakequake
    init: true
    command: [run, smoke, --store, "s3://lakequake"]
    environment: *key
    volumes: ["./results:/results"]
    user: ${LAKEQUAKE_USER:-1000}
    depends_on:
      setup: {condition: service_completed_successfully}
