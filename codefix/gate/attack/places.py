"""The reported places: findings, grouped by where they are."""

import re
from collections import defaultdict
from collections.abc import Iterable

from msgspec import Struct

from codefix.gate.attack.interface import Oracle
from codefix.gate.attack.oracles import oracles_for
from cypherfix_core.records.findings import Finding

_URL_PATH = re.compile(r"://[^/?#]*(/[^?#]*)")


class Place(Struct, frozen=True):
    """A line of a file, a whole file, or an address of the running application."""

    name: str
    path: str = ""
    line: int = 0
    findings: tuple[str, ...] = ()
    oracles: tuple[Oracle, ...] = ()

    def __str__(self) -> str:
        return self.name


def places_of(findings: Iterable[Finding]) -> tuple[Place, ...]:
    """Two weaknesses at one line are two places. Two reports of one weakness are one."""
    groups: dict[tuple[str, str, int, tuple[Oracle, ...]], list[str]] = defaultdict(list)
    for finding in findings:
        oracles = tuple(oracles_for(finding))
        if (at := finding.location) and at.path:
            groups[str(at), at.path, at.line, oracles].append(finding.id)
        else:
            urls = (_URL_PATH.search(asset.url or "") for asset in finding.assets)
            name = max((url[1] for url in urls if url), key=len, default=finding.title)
            groups[name, "", 0, oracles].append(finding.id)
    return tuple(
        Place(name, path, line, tuple(ids), oracles)
        for (name, path, line, oracles), ids in sorted(groups.items(), key=lambda g: g[0][:3])
    )


def is_requested(place: Place, source: str, *, is_alone: bool) -> bool:
    """Whether a harness names an address, which is all that can be known without a file."""
    words = re.findall(r"[a-z]{2,}", place.name.lower()) if place.name.startswith("/") else []
    named = [word in source.lower() for word in words]
    return not named or (any(named) if is_alone else all(named))
