# The default image of the Docker sandbox. Build it with `cypherfix sandbox build`.
# Commands run as an ordinary user on a read-only root, so tools keep their caches under $HOME.

# Debian has no .NET.
FROM ubuntu:24.04 AS dotnet
RUN apt-get update && apt-get install -y --no-install-recommends dotnet-sdk-8.0

FROM golang:1.22 AS go

# Debian 13 has Node.js 20, Ruby 3.3, OpenJDK 21 and PHP 8.4. The libraries are .NET's.
# PyYAML and Requests are for `cypherfix demo`, which installs nothing.
FROM python:3.11-slim-trixie
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        nodejs npm \
        ruby ruby-dev ruby-bundler \
        openjdk-21-jdk-headless maven \
        php-cli php-curl php-mbstring php-xml php-zip composer \
        cargo \
        libicu76 liblttng-ust1t64 libunwind8 \
        make gcc g++ libc6-dev pkgconf \
        git ripgrep jq curl wget unzip file openssh-client procps \
    && rm -rf /var/lib/apt/lists/* \
    && ln -s /usr/lib/jvm/java-21-openjdk-* /opt/java \
    && npm install --global yarn@1 pnpm@10 \
    && pip install --no-cache-dir pytest pyyaml requests \
    && rm -rf /root/.npm
COPY --from=dotnet /usr/lib/dotnet /usr/lib/dotnet
COPY --from=go /usr/local/go /usr/local/go

ENV PATH=$PATH:/usr/local/go/bin:/usr/lib/dotnet \
    JAVA_HOME=/opt/java \
    DOTNET_ROOT=/usr/lib/dotnet \
    DOTNET_CLI_TELEMETRY_OPTOUT=1 \
    DOTNET_NOLOGO=1

# A runtime that does not start fails the build, and not a campaign.
RUN node --version && yarn --version && pnpm --version && go version && bundle --version \
    && mvn --version && composer --version && cargo --version && dotnet --version
