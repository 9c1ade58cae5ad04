"""Find the lines of a repository's requirements files that name a package."""

import re
from collections import defaultdict
from enum import IntEnum

from msgspec import Struct
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from cypherfix_core.records.findings import Package
from cypherfix_core.reports.paths import is_installed_code
from cypherfix_core.reports.sources import Sources

_MANIFEST = re.compile(r"requirements[^/]*+(?<=\.txt)$|(?:^|/)requirements/[^/]++(?<=\.txt)$")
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
        for path in sorted(filter(_MANIFEST.search, sources.paths)):
            if any(map(is_installed_code, path.split("/")[:-1])):
                continue
            for number, line in enumerate(sources.lines(path), 1):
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


def _fit(specifier: SpecifierSet, version: str) -> Fit:
    try:
        if not specifier.contains(version, prereleases=True):
            return Fit.OTHER_VERSION
    except ValueError:
        return Fit.OTHER_VERSION
    is_exact = any(clause.operator in ("==", "===") for clause in specifier)
    return Fit.PINNED if is_exact else Fit.ALLOWED
