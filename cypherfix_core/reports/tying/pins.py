"""Find the lines of a repository's manifests and lockfiles that name a package."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Mapping
from enum import IntEnum
from functools import cache, lru_cache

from msgspec import Struct
from packaging.specifiers import SpecifierSet

from cypherfix_core.errors import PackageError
from cypherfix_core.file_roles import is_installed_code
from cypherfix_core.lockfiles.listing import NPM_LOCKFILES, entries_in, lists_packages
from cypherfix_core.records.findings import Package
from cypherfix_core.reports.tying.sources import LONGEST_LINE, Sources
from cypherfix_core.reports.vocabulary.ecosystems import package_of
from cypherfix_core.semver import in_range

# Scanners name either of two files that belong together. We use the one that lists the versions.
_PREFERRED = {
    "package.json": NPM_LOCKFILES,
    "pyproject.toml": ("uv.lock", "poetry.lock", "pdm.lock"),
    "Pipfile": ("Pipfile.lock",),
    "Cargo.toml": ("Cargo.lock",),
    "Gemfile": ("Gemfile.lock",),
    "composer.json": ("composer.lock",),
    "go.sum": ("go.mod",),
}

_Line = tuple[int, str, bool]  # as the fields of a `Pin`


class Fit(IntEnum):
    """How a requirement relates to the version that was audited."""

    OTHER_VERSION = 0
    ALLOWED = 1
    PINNED = 2


class Pin(Struct, frozen=True):
    path: str
    line: int
    fit: Fit
    version: str  # as the file has it
    text: str  # of the line, unless it is too long to quote
    is_development: bool
    name: str  # of the package, or of the Go module that holds it


class Pins:
    """Reads the files of an ecosystem when it is first asked about one of its packages."""

    def __init__(
        self, sources: Sources, on_unparsed: Callable[[str], None] = lambda _: None
    ) -> None:
        self._sources = sources
        self._on_unparsed = on_unparsed
        self._entries = cache(self._read)
        self._by_file = cache(self._look_up)
        self.preferred = cache(self._preferred)

    def find(self, package: Package, affected: str = "") -> list[Pin]:
        """The lines that fit best: one in each file, or one for each version that is `affected`."""
        files = self._by_file(package.ecosystem, package.name, package.version, affected).values()
        best = max((pins[0].fit for pins in files), default=None)
        return [pin for pins in files for pin in pins if pin.fit == best]

    def find_in(self, path: str, package: Package) -> Pin | None:
        pins = self._by_file(package.ecosystem, package.name, package.version, "").get(path)
        return pins[0] if pins else None

    def _preferred(self, path: str) -> str:
        """The one file that stands for a manifest and its lockfile."""
        folder, name = posixpath.split(path)
        names = [*_PREFERRED.get(name, ()), name]
        if name in NPM_LOCKFILES:  # it may have been made for the scan and never committed
            names += [*NPM_LOCKFILES, "package.json"]
        paths = (posixpath.join(folder, one) for one in names)
        return next((one for one in paths if one in self._sources.paths), path)

    def _look_up(
        self, ecosystem: str, name: str, version: str, affected: str
    ) -> Mapping[str, list[Pin]]:
        if ecosystem == "Go" and affected in ("", "*") and name not in self._entries(ecosystem):
            return self._in_module(name, version, affected)
        found = {}
        for path, entries in self._entries(ecosystem).get(name, {}).items():
            pins = [
                Pin(path, line, _fit(path, written, version, affected), written, text, is_dev, name)
                for written, (line, text, is_dev) in entries.items()
            ]
            best = max(pins, key=lambda pin: pin.fit)
            is_each = affected and best.fit is Fit.PINNED
            found[path] = [pin for pin in pins if pin.fit is Fit.PINNED] if is_each else [best]
        return found

    def _in_module(self, name: str, version: str, affected: str) -> Mapping[str, list[Pin]]:
        """Snyk and govulncheck's SARIF name a Go package by its import path."""
        modules = (one for one in self._entries("Go") if name.startswith(f"{one}/"))
        if not (module := max(modules, key=len, default="")):
            return {}
        found = self._look_up("Go", module, version, affected)
        return {path: pins for path, pins in found.items() if pins[0].fit is Fit.PINNED}

    def _read(self, ecosystem: str) -> Mapping[str, Mapping[str, Mapping[str, _Line]]]:
        """By name, path and version: the first line that has them."""
        found: dict[str, dict[str, dict[str, _Line]]] = defaultdict(dict)
        for path in sorted(p for p in self._sources.paths if lists_packages(p, ecosystem)):
            if any(map(is_installed_code, path.split("/")[:-1])) or self._is_locked_above(path):
                continue
            lines = self._sources.lines(path)
            try:
                entries = entries_in(path, "\n".join(lines), ecosystem) if lines else []
            except PackageError:
                self._on_unparsed(path)
                continue
            for entry in entries:
                package = package_of(ecosystem, entry.name, entry.version)
                text = lines[entry.line - 1]
                quoted = text if len(text) <= LONGEST_LINE else ""
                versions = found[package.name].setdefault(path, {})
                versions.setdefault(package.version, (entry.line, quoted, entry.is_development))
        return found

    def _is_locked_above(self, path: str) -> bool:
        """Whether it is a package.json with a lockfile, its own or its workspace's."""
        *folders, name = path.split("/")
        return name == "package.json" and any(
            "/".join([*folders[:depth], lockfile]) in self._sources.paths
            for depth in range(len(folders) + 1)
            for lockfile in NPM_LOCKFILES
        )


def _fit(path: str, written: str, version: str, affected: str) -> Fit:
    if affected:
        is_affected = in_range(affected, written, with_prereleases=True)
        return Fit.PINNED if is_affected else Fit.OTHER_VERSION
    if path.endswith(".txt"):
        return _python_fit(written, version)
    if written and written == version:
        return Fit.PINNED
    is_allowed = path.endswith("package.json") and in_range(written, version)
    return Fit.ALLOWED if is_allowed or not written else Fit.OTHER_VERSION


@lru_cache(4096)
def _python_fit(written: str, version: str) -> Fit:
    try:
        specifier = SpecifierSet(written)
        if not specifier.contains(version, prereleases=True):
            return Fit.OTHER_VERSION
    except ValueError:
        return Fit.OTHER_VERSION
    is_exact = any(clause.operator in ("==", "===") for clause in specifier)
    return Fit.PINNED if is_exact else Fit.ALLOWED
