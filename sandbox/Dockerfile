# The default image of the Docker sandbox. Build it with `cypherfix sandbox build`.
# Commands run as an ordinary user on a read-only root, so tools keep their caches under $HOME.

# Debian has no .NET.
FROM ubuntu:24.04 AS dotnet
RUN apt-get update && apt-get install -y --no-install-recommends dotnet-sdk-10.0

# Debian's are too old.
FROM golang:1.27-trixie AS go
FROM node:24-trixie-slim AS node
FROM rust:1-slim-trixie AS rust

# Debian 13 has Ruby 3.3, OpenJDK 21 and PHP 8.4. The libraries are .NET's.
# PyYAML and Requests are for `cypherfix demo`, which installs nothing.
FROM python:3.13-slim-trixie
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        ruby ruby-dev ruby-bundler \
        openjdk-21-jdk-headless maven \
        php-cli php-curl php-mbstring php-xml php-zip composer \
        libicu76 liblttng-ust1t64 libunwind8 \
        make gcc g++ libc6-dev pkgconf \
        git ripgrep jq curl wget unzip file openssh-client procps \
    && rm -rf /var/lib/apt/lists/* \
    && ln -s /usr/lib/jvm/java-21-openjdk-* /opt/java \
    && pip install --no-cache-dir pytest pyyaml requests
COPY --from=dotnet /usr/lib/dotnet /usr/lib/dotnet
COPY --from=go /usr/local/go /usr/local/go
COPY --from=node /usr/local/bin/node /usr/local/bin/
COPY --from=node /usr/local/include/node /usr/local/include/node
COPY --from=node /usr/local/lib/node_modules/npm /usr/local/lib/node_modules/npm
# Without rustup, which would try to download what a repository's rust-toolchain.toml names.
COPY --from=rust /usr/local/rustup/toolchains /opt/rust-toolchains
RUN ln -s /opt/rust-toolchains/* /opt/rust \
    && ln -s ../lib/node_modules/npm/bin/npm-cli.js /usr/local/bin/npm \
    && ln -s ../lib/node_modules/npm/bin/npx-cli.js /usr/local/bin/npx \
    && npm install --global yarn@1 pnpm@10 \
    && rm -rf /root/.npm

ENV PATH=$PATH:/usr/local/go/bin:/opt/rust/bin:/usr/lib/dotnet \
    JAVA_HOME=/opt/java \
    DOTNET_ROOT=/usr/lib/dotnet \
    DOTNET_CLI_TELEMETRY_OPTOUT=1 \
    DOTNET_NOLOGO=1

# A runtime that does not start fails the build, and not a campaign.
RUN node --version && yarn --version && pnpm --version && go version && bundle --version \
    && mvn --version && composer --version && cargo --version && dotnet --version
