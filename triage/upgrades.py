"""Works out which version of a package to recommend."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from packaging.version import InvalidVersion, Version

from cypherfix_core.records.findings import Package


class Upgrade(NamedTuple):
    version: str
    is_major: bool


def lowest_upgrade(advisories: Sequence[Package]) -> Upgrade | None:
    """The lowest version that clears every advisory which names a later fixed version."""
    installed = max(_parse(package.version for package in advisories), default=None)
    spelling = _parse(text for package in advisories for text in package.fixed_versions)
    fixes = {
        frozenset(fix for fix in _parse(package.fixed_versions) if not installed or fix > installed)
        for package in advisories
    } - {frozenset()}
    if not fixes:
        return None
    floor = max(map(min, fixes))
    candidates = sorted(fix for fix in frozenset().union(*fixes) if fix >= floor)
    target = next(each for each in candidates if all(_clears(each, fixed) for fixed in fixes))
    return Upgrade(spelling[target], installed is not None and target.major > installed.major)


def _clears(version: Version, fixed: frozenset[Version]) -> bool:
    """A fix that was backported to 2.2.5 says nothing about 3.0.0."""
    series = version.major, version.minor
    return version >= max(fixed) or any(
        version >= fix and series == (fix.major, fix.minor) for fix in fixed
    )


def _parse(texts: Iterable[str]) -> dict[Version, str]:
    versions = {}
    for text in texts:
        try:
            versions[Version(text)] = text
        except InvalidVersion:
            continue
    return versions
