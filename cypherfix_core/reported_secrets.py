"""Learns the values behind secret findings, which the store never holds, in order to mask them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import attrgetter

from msgspec.structs import replace

from cypherfix_core.masking import can_be_credential, mask
from cypherfix_core.records.findings import Finding, Kind, Location
from cypherfix_core.records.repositories import Tree

_VALUE = re.compile(
    r"""(["'`])(?P<quoted>[^\s"'`]{8,})\1(?!\s*[:\]])|[=:]\s*(?P<bare>[\w+/=.-]{8,})\s*$"""
)


def secrets_at(places: Iterable[Location], tree: Tree) -> tuple[str, ...]:
    """The literals on the reported lines. A scanner may know a shape that our detectors do not."""
    values = []
    for path, its in groupby(sorted(places, key=attrgetter("path")), attrgetter("path")):
        lines = (tree.read(path) or b"").splitlines()
        for place in its:
            for line in lines[place.line - 1 : max(place.line, place.end_line)]:
                for found in _VALUE.finditer(line.decode(errors="replace")):
                    values.append(found["quoted"] or found["bare"])
    return tuple(filter(can_be_credential, dict.fromkeys(values)))


def without_secrets(findings: Sequence[Finding], tree: Tree) -> Iterator[Finding]:
    """Masked copies of the findings that quote a secret which another scanner reported nearby."""
    places: dict[str, list[Location]] = {}
    for finding in findings:
        if finding.kind is Kind.SECRET and finding.location:
            places.setdefault(finding.location.path, []).append(finding.location)
    secrets = {path: secrets_at(its, tree) for path, its in places.items()}
    for finding in findings:
        if (place := finding.location) and (known := secrets.get(place.path)):
            # Masked code could not be found again, and an empty one means "unknown".
            code = place.code if mask(place.code, known) == place.code else ""
            yield replace(
                finding,
                title=mask(finding.title, known),  # Semgrep puts what it matched into its message
                description=mask(finding.description, known),
                evidence=mask(finding.evidence, known),
                location=replace(place, code=code),
            )
