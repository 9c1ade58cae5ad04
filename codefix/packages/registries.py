"""Learns where the package registries are, by watching each tool fetch one small package.

The tools run with this machine's settings and with their defaults, since a lockfile may hold the
addresses of either. No repository is in view, so none can add a host, and no install script runs.
"""

from sandbox.interface import Sandbox

_SECONDS = 120

_PYPI = r"""
python3 -m pip --version || { python3 -m venv /tmp/pip && PATH="/tmp/pip/bin:$PATH"; }
indexes=$(printf '%s\n' $PIP_INDEX_URL $PIP_EXTRA_INDEX_URL $UV_DEFAULT_INDEX | sort -u)
for index in "" $indexes; do
    python3 -m pip --isolated download --disable-pip-version-check --no-input --no-cache-dir \
        --retries 1 --timeout 10 ${index:+--index-url "$index"} \
        $(for host in $PIP_TRUSTED_HOST; do echo --trusted-host "$host"; done) \
        --only-binary :all: --no-deps --dest "$(mktemp -d)" six &
done
wait
"""

# Yarn has a default registry of its own.
_NPM = """
export npm_config_fetch_retries=1 npm_config_fetch_retry_mintimeout=1000 npm_config_audit=false
npm install --ignore-scripts --prefix /tmp/yarn yarn@1.22.22
test -e ~/.npmrc && npm cache add --userconfig /dev/null --fetch-timeout 10000 ms &
HOME=/tmp/yarn timeout 20 /tmp/yarn/node_modules/.bin/yarn info --non-interactive ms version
wait
"""

# Without `direct`, or a mirror that lacks the module would make its home pass for a registry.
_GO = r"""
printf 'module a\ngo 1.17\nrequire github.com/google/uuid v1.6.0\n' > go.mod
export GONOPROXY=none GONOSUMDB=none GOTOOLCHAIN=local
GOPROXY=$(go env GOPROXY | sed 's/[,|]*direct//') go list -mod=mod -m all
"""

# The import is all that `validate` downloads.
_MAVEN = """
cat > pom.xml <<END
<project><modelVersion>4.0.0</modelVersion>
<groupId>a</groupId><artifactId>a</artifactId><version>1</version><packaging>pom</packaging>
<dependencyManagement><dependencies><dependency>
<groupId>org.junit</groupId><artifactId>junit-bom</artifactId><version>5.10.2</version>
<type>pom</type><scope>import</scope>
</dependency></dependencies></dependencyManagement></project>
END
MAVEN_OPTS=-XX:TieredStopAtLevel=1 mvn --batch-mode -Dmaven.repo.local=/tmp/maven validate
command -v mvn && exit
cat > build.gradle <<END
repositories.mavenCentral()
configurations.detachedConfiguration(dependencies.create("org.junit:junit-bom:5.10.2@pom")).resolve()
END
gradle --no-daemon --gradle-user-home ~/.gradle help
"""

_CARGO = r"""
printf 'package.name = "a"\npackage.version = "0.0.0"\nlib.path = "a.rs"\n' > Cargo.toml
echo 'dependencies.itoa = "=1.0.1"' >> Cargo.toml
cargo fetch
"""

# By ecosystem, as OSV spells it.
PROBES = {"PyPI": _PYPI, "npm": _NPM, "Go": _GO, "Maven": _MAVEN, "crates.io": _CARGO}


def probe(sandbox: Sandbox, ecosystem: str) -> tuple[str, ...]:
    """Each "HOST:PORT" that was asked for. If one does not answer, an install will say so."""
    return sandbox.run(["sh", "-c", PROBES[ecosystem]], seconds=_SECONDS).contacted
