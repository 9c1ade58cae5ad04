"""Works out which version of a package to recommend."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from cypherfix_core.records.findings import Package
from cypherfix_core.versions import is_major, later_fixes, lowest_clearing, parse_versions


class Upgrade(NamedTuple):
    version: str
    is_major: bool


def lowest_upgrade(advisories: Sequence[Package]) -> Upgrade | None:
    """The lowest version that clears every advisory which names a later fixed version."""
    ecosystem = max((package.ecosystem for package in advisories), default="")
    seen = max(parse_versions({one.version for one in advisories}, ecosystem), default=None)
    as_seen = {replace(one, ecosystem=ecosystem, version=str(seen or "")) for one in advisories}
    if not (fixes := list(filter(None, map(later_fixes, as_seen)))):
        return None
    target = lowest_clearing(fixes, above=seen)
    return Upgrade(target.text, seen is not None and is_major(seen, target, ecosystem))
