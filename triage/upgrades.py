"""Works out which version of a package to recommend."""

from collections.abc import Iterable
from functools import lru_cache
from operator import attrgetter
from typing import NamedTuple

from cypherfix_core.records.findings import Package
from cypherfix_core.versions import is_major, lowest_clearing, parse_versions


class RecommendedUpgrade(NamedTuple):
    version: str
    is_major: bool


def plain_version(text: str) -> str:
    """Scanners disagree on the "v" of v1.2.3."""
    return text[1:] if text[:1] == "v" and text[1:2].isdigit() else text


def lowest_upgrade(advisories: Iterable[Package]) -> RecommendedUpgrade | None:
    """The lowest version that clears every advisory which names a later fixed version."""
    reported = {(one.ecosystem, one.version, one.fixed_versions) for one in advisories}
    return _lowest(frozenset(reported))


@lru_cache(4096)  # many projects have the same package
def _lowest(reported: frozenset[tuple[str, str, tuple[str, ...]]]) -> RecommendedUpgrade | None:
    ecosystem = max([ecosystem for ecosystem, _, _ in reported], default="")
    versions = sorted({plain_version(version) for _, version, _ in reported})
    seen = max(parse_versions(versions, ecosystem), default=None)
    named = sorted({fixed for _, _, fixed in reported})
    fixes = [parse_versions(map(plain_version, fixed), ecosystem) for fixed in named]
    # An older line's fix is no way out.
    if not (fixes := [its for its in fixes if its and (seen is None or max(its).key > seen.key)]):
        return None
    if all(len(its) == 1 for its in fixes):
        target = max([its[0] for its in fixes], key=attrgetter("key"))
    else:
        target = lowest_clearing(fixes, above=seen)
    return RecommendedUpgrade(target.text, seen is not None and is_major(seen, target, ecosystem))
