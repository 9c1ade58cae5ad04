"""Spell a package and an image one way, whichever scanner saw them."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatch
from functools import lru_cache

from packaging.utils import canonicalize_name

from cypherfix_core.records.findings import Package

GO_STANDARD_LIBRARY = "stdlib"  # as OSV names it

# OSV's name, then the words of Trivy, Syft, Snyk, GitHub and package URLs.
_LANGUAGES = {
    "PyPI": "pip pipenv poetry uv pylock python python-pkg",
    "npm": "yarn pnpm bun node-pkg javascript",
    "Go": "golang gomod gomodules gobinary go-module",
    "crates.io": "cargo rust rust-crate rustbinary rust-binary",
    "Maven": "pom gradle sbt jar java java-archive jenkins-plugin",
    "RubyGems": "gem bundler gemspec ruby",
    "Packagist": "composer composer-vendor php-composer",
    "NuGet": "dotnet dotnet-core packages-props paket",
    "Pub": "dart-pub",
    "Hex": "erlang",
    "SwiftURL": "swift",
    "ConanCenter": "conan",
    "Hackage": "",
    "CRAN": "r-package",
    "GitHub Actions": "actions github-action github-action-workflow",
}
_SYSTEMS = {
    "Debian": "",
    "Ubuntu": "",
    "Alpine": "",
    "Red Hat": "redhat rhel",
    "AlmaLinux": "alma",
    "Rocky Linux": "rocky rockylinux",
    "Wolfi": "",
    "Chainguard": "",
    "SUSE": "sles slem",
    "openSUSE": "opensuse.leap opensuse-leap opensuse-tumbleweed",
    "Photon OS": "photon",
    "Mageia": "",
    "openEuler": "",
    "MinimOS": "",
}
_ECOSYSTEMS = {
    word: name
    for name, words in (_LANGUAGES | _SYSTEMS).items()
    for word in (name.lower(), *words.split())
}
_MANIFESTS = {
    "PyPI": "*requirements*.txt requirements/*.txt poetry.lock Pipfile.lock uv.lock pdm.lock"
    " pyproject.toml METADATA PKG-INFO",
    "npm": "package.json package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml bun.lock",
    "Go": "go.mod go.sum",
    "crates.io": "Cargo.lock Cargo.toml",
    "Maven": "pom.xml *gradle.lockfile *.jar *.war",
    "RubyGems": "Gemfile.lock *.gemspec",
    "Packagist": "composer.lock",
    "NuGet": "packages.lock.json packages.config *.deps.json",
}
# Older databases give the range that is safe: ">= 1.2.3, < 2", "~> 5.2.4".
_BOUND = re.compile(r"([<>=~^!]{0,3}+) {0,3}+([^\s,|<>=^!]++)")
# Maven artifacts whose later majors have other names, with the last major under this one. The NVD
# knows both as one product, so a scanner that matches by CPE names a fix that the old one lacks.
_LAST_MAJOR = {
    "commons-collections:commons-collections": 3,
    "commons-configuration:commons-configuration": 1,
    "commons-fileupload:commons-fileupload": 1,
    "commons-httpclient:commons-httpclient": 3,
    "commons-lang:commons-lang": 2,
    "dom4j:dom4j": 1,
    "log4j:log4j": 1,
    "org.apache.struts:struts-core": 1,
    "org.codehaus.jackson:jackson-core-asl": 1,
    "org.codehaus.jackson:jackson-mapper-asl": 1,
    "org.mortbay.jetty:jetty": 6,
    "struts:struts": 1,
}
_PREFIX = re.compile(r"^(?:v|go)(?=\d)")
_IMAGE_ID = re.compile(r"(?:sha256:)?[0-9a-f]{12,64}|")


def ecosystem_named(word: str | None) -> str:
    """As OSV spells it, without a release ("Debian:12"); empty when unknown."""
    return _ECOSYSTEMS.get((word or "").partition(":")[0].lower(), "")


@lru_cache(1024)
def ecosystem_of_file(path: str) -> str:
    path = "/" + path.replace("\\", "/")
    for ecosystem, patterns in _MANIFESTS.items():
        if any(fnmatch(path, f"*/{pattern}") for pattern in patterns.split()):
            return ecosystem
    return ""


def is_language(ecosystem: str) -> bool:
    return ecosystem in _LANGUAGES


def is_system(ecosystem: str) -> bool:
    return ecosystem in _SYSTEMS


def package_of(
    ecosystem: str | None, name: str, version: str | None = "", fixed_versions: Iterable[str] = ()
) -> Package:
    """`ecosystem` is any tool's word for it. One text may hold several fixed versions."""
    return _package(ecosystem, name, version or "", tuple(fixed_versions))


def go_import(path: str) -> str:
    """The path, or the standard library's name for one of its packages, which have no domain."""
    return path if "." in path.partition("/")[0] else GO_STANDARD_LIBRARY


def image_name(reference: str, tags: Sequence[str] = ()) -> str:
    """Without its tag, its digest, or the registry and folder that Docker assumes.

    An image that was given as an archive or by its id goes by the first of its `tags`.
    """
    if tags and (_IMAGE_ID.fullmatch(reference) or reference.endswith((".tar", ".tar.gz", ".tgz"))):
        reference = tags[0]
    if _IMAGE_ID.fullmatch(reference):
        return "unnamed image"
    folder, slash, name = reference.partition("@")[0].rpartition("/")
    name = folder + slash + name.partition(":")[0]
    return re.sub(r"^(?:(?:index\.)?docker\.\w+/)?(?:library/)?", "", name)


@lru_cache(4096)
def _package(word: str | None, name: str, version: str, fixed: tuple[str, ...]) -> Package:
    ecosystem = ecosystem_named(word)
    bounds = (bound for text in fixed for bound in _BOUND.findall(text))
    fixes = [fix for operator, fix in bounds if operator != ">" and operator[:1] not in ("<", "!")]
    if ecosystem == "PyPI":
        name = canonicalize_name(name)
    elif ecosystem in ("Go", "Packagist"):
        version, *fixes = (_PREFIX.sub("", text) for text in (version, *fixes))
    elif ecosystem == "Maven" and (last := _LAST_MAJOR.get(name)):
        own = tuple(f"{major}." for major in range(last + 1))
        fixes = [fix for fix in fixes if fix.startswith(own)]
    return Package(ecosystem, name, version, tuple(dict.fromkeys(fixes)))
