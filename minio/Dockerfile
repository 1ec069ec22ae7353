# MinIO and its client, as conda-forge builds them. The tests use the same releases.
FROM mambaorg/micromamba:2 AS build
RUN micromamba create --yes --prefix /tmp/minio --override-channels --channel conda-forge \
    minio-server=2025.01.20.14.49.07 minio-client=2025.08.13.08.35.41

FROM debian:bookworm-slim
COPY --from=build /tmp/minio/bin/minio /tmp/minio/bin/mc /usr/local/bin/
