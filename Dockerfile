FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path harness --root /built

FROM python:3.12-slim-bookworm
# Java and Maven are for the Spark clients, and uv for those and the Python ones.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends openjdk-17-jre-headless maven procps \
    && rm -rf /var/lib/apt/lists/* \
    && pip install --no-cache-dir uv \
    && useradd --uid 1000 --create-home lakequake \
    && install --directory --owner lakequake /results \
    && install --directory --mode 1777 /cache
# Any user may run it, and one with no account has no home.
ENV HOME=/cache MAVEN_OPTS=-Duser.home=/cache
COPY --from=build /built/bin/lakequake /usr/local/bin/
USER 1000
WORKDIR /
ENTRYPOINT ["lakequake"]
