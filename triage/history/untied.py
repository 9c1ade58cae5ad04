"""Matches findings that were read without a repository to the same ones tied to one."""

import posixpath
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

from cypherfix_core.records.findings import Finding
from cypherfix_core.records.scans import tied_scope

Sourced = tuple[str, Finding]  # with the path of the report that had it


def match_untied(seen: Sequence[Sourced], stored: Sequence[Sourced]) -> dict[str, Finding]:
    """Maps the id of each untied finding to the tied finding that it duplicates.

    Two repositories may have the same flaw, so whole reports are compared, not single findings.
    """
    seen_ids = {finding.id for _, finding in seen}
    stored_ids = {finding.id for _, finding in stored}
    found: dict[str, Finding] = {}
    # An earlier report, or its successor, has now been tied.
    if untied := _untied(one for one in stored if one[1].id not in seen_ids):
        newly_tied = _Tied(one for one in seen if one[1].id not in stored_ids)
        for (source, _), findings in untied.items():
            matches = newly_tied.matches_of(findings, source)
            if 2 * len(anywhere := newly_tied.matches_of(findings, None)) > len(findings):
                matches = anywhere | matches
            found |= matches
    # A report that was tied is read again, and this time its repository is not named.
    if untied := _untied(one for one in seen if one[1].id not in stored_ids):
        before = _Tied(one for one in stored if one[1].id not in seen_ids)
        for (source, _), findings in untied.items():
            if source and len(matches := before.matches_of(findings, source)) == len(findings):
                found |= matches
    return found


def _untied(findings: Iterable[Sourced]) -> dict[tuple[str, str], list[Finding]]:
    by_scan = defaultdict(list)
    for source, finding in findings:
        if finding.repository is None:
            by_scan[source, finding.scope].append(finding)
    return by_scan


class _Tied:
    def __init__(self, findings: Iterable[Sourced]) -> None:
        self._alike: dict[Hashable, dict[str | None, list[Finding]]] = defaultdict(dict)
        for source, finding in sorted(findings, key=lambda one: _position(one[1])):
            if finding.repository:
                by_source = self._alike[_match_key(finding)]
                by_source.setdefault(source, []).append(finding)
                by_source.setdefault(None, []).append(finding)

    def matches_of(self, untied: Sequence[Finding], source: str | None) -> dict[str, Finding]:
        """From one report, or from any. Those that are alike pair up from the top of the file."""
        alike = defaultdict(list)
        for finding in sorted(untied, key=_position):
            alike[_match_key(finding)].append(finding)
        matches = {}
        for key, findings in alike.items():
            tied = self._alike.get(key, {}).get(source, [])
            for one, other in zip(findings, tied, strict=False):
                scope = tied_scope(one.scope, str(other.repository))
                if scope.casefold() == other.scope.casefold():
                    matches[one.id] = other
        return matches


def _match_key(finding: Finding) -> Hashable:
    """The parts of a finding that tying it to a repository does not change."""
    path = finding.location.path if finding.location else ""
    name = finding.package.name if finding.package else posixpath.basename(path)
    assets = tuple(asset for asset in finding.assets if asset.type != "repository")
    return finding.tool, finding.rule, name, assets


def _position(finding: Finding) -> tuple[str, int, str]:
    place = finding.location
    return (place.path, place.line, finding.id) if place else ("", 0, finding.id)
