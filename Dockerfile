# The server. docs/deploy.md says how to run it; sandbox/Dockerfile is another image, for tests.
# Debian drops a version from its archive when it mends it, so none is pinned.
# hadolint global ignore=DL3008

# Building the wheel builds the web app, which needs Node.js.
FROM node:22-trixie-slim AS wheel
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates python3-venv \
    && rm -rf /var/lib/apt/lists/*
WORKDIR /source
COPY . .
RUN python3 -m venv /opt/build \
    && /opt/build/bin/pip wheel --no-cache-dir --no-deps --wheel-dir /wheel .

FROM python:3.12-slim-trixie
# More Debian packages for your repositories' tests, such as "nodejs npm golang-go".
ARG TOOLCHAINS=""
# hadolint ignore=SC2086
RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap git ripgrep tini $TOOLCHAINS \
    && rm -rf /var/lib/apt/lists/*
COPY --from=wheel /wheel /opt/wheel
# A wheel is built even when its web app cannot be, hence the test.
RUN python -m venv /opt/cypherfix \
    && /opt/cypherfix/bin/pip install --no-cache-dir /opt/wheel/*.whl \
    && test -f /opt/cypherfix/lib/python3*/site-packages/cypherfix/api/static/index.html
# The environment stays off PATH, where it would be taken for the Python that tests run on.
RUN ln -s /opt/cypherfix/bin/cypherfix /usr/local/bin/ \
    && useradd --uid 10001 --create-home cypherfix \
    && install -d -o cypherfix -g cypherfix -m 700 /var/lib/cypherfix

USER 10001:10001
WORKDIR /home/cypherfix
ENV CYPHERFIX_HOME=/var/lib/cypherfix
VOLUME /var/lib/cypherfix
EXPOSE 8090
HEALTHCHECK --start-period=2m --timeout=10s CMD ["python", "-c", \
    "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8090); c.request('GET', '/health'); assert c.getresponse().status == 200"]
# Ray's workers and the sandboxes leave orphans, which only an init reaps.
ENTRYPOINT ["tini", "--"]
CMD ["cypherfix", "serve", "--host", "0.0.0.0"]
