"""Find the lines of a repository's requirements files and lockfiles that name a package."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from enum import IntEnum

from msgspec import Struct
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from cypherfix_core.records.findings import Package
from cypherfix_core.reports.paths import is_installed_code
from cypherfix_core.reports.sources import Sources

_MANIFEST = re.compile(r"requirements[^/]*+(?<=\.txt)$|(?:^|/)requirements/[^/]++(?<=\.txt)$")
_LOCKFILES = ("uv.lock", "poetry.lock")
_LOCKED = re.compile(r'\[\[package\]\] name = "([\w.-]+)" version = "([\w.!+-]+)"')
_AFTER_REQUIREMENT = re.compile(r"\s(?:#|--)|[;\\]")  # a comment, hashes, a marker, a line break


class Fit(IntEnum):
    """How a requirement relates to the version that was audited."""

    OTHER_VERSION = 0
    ALLOWED = 1
    PINNED = 2


class Pin(Struct, frozen=True):
    path: str
    line: int
    fit: Fit


class Pins:
    def __init__(self, sources: Sources) -> None:
        self._by_name: dict[str, list[tuple[str, int, SpecifierSet]]] = defaultdict(list)
        for path in sorted(filter(_is_manifest, sources.paths)):
            if any(map(is_installed_code, path.split("/")[:-1])):
                continue
            read = _listed if path.endswith(".txt") else _locked
            for number, line in read(sources.lines(path)):
                try:
                    requirement = Requirement(_AFTER_REQUIREMENT.split(line)[0].strip())
                except InvalidRequirement:
                    continue
                name = canonicalize_name(requirement.name)
                self._by_name[name].append((path, number, requirement.specifier))

    def find(self, package: Package) -> list[Pin]:
        """The lines that fit the package's version best, one for each manifest."""
        pins = [
            Pin(path, line, _fit(specifier, package.version))
            for path, line, specifier in self._by_name.get(package.name, ())
        ]
        best = max((pin.fit for pin in pins), default=None)
        return list({pin.path: pin for pin in reversed(pins) if pin.fit == best}.values())


def _is_manifest(path: str) -> bool:
    return path.rpartition("/")[2] in _LOCKFILES or bool(_MANIFEST.search(path))


def _listed(lines: Sequence[str]) -> Iterator[tuple[int, str]]:
    return enumerate(lines, 1)


def _locked(lines: Sequence[str]) -> Iterator[tuple[int, str]]:
    """Each release as a requirement, at the line of its name."""
    for index, line in enumerate(lines):
        if line.startswith("[[package]]"):
            heading = " ".join(map(str.strip, lines[index : index + 3]))
            if release := _LOCKED.match(heading):
                yield index + 2, f"{release[1]}=={release[2]}"


def _fit(specifier: SpecifierSet, version: str) -> Fit:
    try:
        if not specifier.contains(version, prereleases=True):
            return Fit.OTHER_VERSION
    except ValueError:
        return Fit.OTHER_VERSION
    is_exact = any(clause.operator in ("==", "===") for clause in specifier)
    return Fit.PINNED if is_exact else Fit.ALLOWED
