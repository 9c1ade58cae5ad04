"""Works out which version of a package to recommend."""

from collections.abc import Sequence
from typing import NamedTuple

from cypherfix_core.records.findings import Package
from cypherfix_core.versions import lowest_clearing, parse_versions


class Upgrade(NamedTuple):
    version: str
    is_major: bool


def lowest_upgrade(advisories: Sequence[Package]) -> Upgrade | None:
    """The lowest version that clears every advisory which names a later fixed version."""
    installed = max(parse_versions(package.version for package in advisories), default=None)
    spelling = parse_versions(text for package in advisories for text in package.fixed_versions)
    later = (parse_versions(package.fixed_versions, above=installed) for package in advisories)
    fixes = {frozenset(versions) for versions in later if versions}
    if not fixes:
        return None
    target = lowest_clearing(fixes)
    return Upgrade(spelling[target], installed is not None and target.major > installed.major)
