"""SARIF has no field for a package, so dependency scanners put it into their messages."""

import re
from fnmatch import fnmatch
from functools import lru_cache

from packaging.utils import canonicalize_name

from cypherfix_core.records.findings import Package

ADVISORY = re.compile(
    r"\b(?:CVE-\d{4}-\d++|GHSA(?:-\w{4}){3}|(?:PYSEC|GO|RUSTSEC|MAL|OSV)-\d{4}-\d++)", re.ASCII
)

_MESSAGES = (
    re.compile(r"Package: (?P<name>.+)\nInstalled Version: (?P<version>[!-~]*)"),  # Trivy
    re.compile(r"Package '(?P<name>[^']+)@(?P<version>[^'@]*+)' is vulnerable"),  # OSV-Scanner
    re.compile(  # Grype
        r"An? \w+ vulnerability in \S+ package: (?P<name>[^,]++), version (?P<version>\S++)"
    ),
)
_FIXED = re.compile(r"^Fix(?:ed)? Version: (.*)", re.MULTILINE)

_MANIFESTS = {
    "PyPI": "*requirements*.txt requirements/*.txt poetry.lock Pipfile.lock uv.lock pdm.lock"
    " pyproject.toml METADATA PKG-INFO",
    "npm": "package.json package-lock.json yarn.lock pnpm-lock.yaml bun.lock",
    "Go": "go.mod go.sum",
    "crates.io": "Cargo.lock Cargo.toml",
    "Maven": "pom.xml *gradle.lockfile *.jar *.war",
    "RubyGems": "Gemfile.lock *.gemspec",
    "Packagist": "composer.lock",
    "NuGet": "packages.lock.json packages.config *.deps.json",
}


def find_package(message: str, rule_help: str, path: str) -> Package | None:
    message = "\n".join(" ".join(line.split()) for line in message.strip().splitlines())
    match = next(filter(None, (pattern.match(message) for pattern in _MESSAGES)), None)
    if not match:
        return None
    ecosystem = _ecosystem("/" + path.replace("\\", "/"))
    name = match["name"]
    fixed = _FIXED.search(message) or _FIXED.search(rule_help)
    return Package(
        ecosystem,
        canonicalize_name(name) if ecosystem == "PyPI" else name,
        match["version"],
        tuple(fixed[1].replace(",", " ").split()) if fixed else (),
    )


@lru_cache(maxsize=1024)
def _ecosystem(path: str) -> str:
    for ecosystem, patterns in _MANIFESTS.items():
        if any(fnmatch(path, f"*/{pattern}") for pattern in patterns.split()):
            return ecosystem
    return ""
