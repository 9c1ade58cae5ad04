"""Fills in a finding's advisory names and severity from other scanners' reports of it."""

from collections.abc import Collection, Hashable

from msgspec.structs import replace

from cypherfix_core.aliases import Aliases
from cypherfix_core.records.findings import Finding, Kind, Severity
from cypherfix_core.reports.vocabulary.ratings import assumed_severity, marks_malware

ABOUT_A_PACKAGE = frozenset({Kind.DEPENDENCY, Kind.IMAGE})


def with_common_names(findings: Collection[Finding]) -> list[Finding]:
    """All reports of a package's advisory then begin with the same name, and carry its CVEs."""
    # A check of a host lists every CVE that it covers, and these are no aliases.
    aliases = Aliases(f.advisories for f in findings if f.kind in ABOUT_A_PACKAGE)
    return [_named(f, aliases) if f.kind in ABOUT_A_PACKAGE else f for f in findings]


def with_known_severities(findings: list[Finding]) -> list[Finding]:
    """Within one remediation, an assumed severity gives way to one that a scanner stated."""
    stated = [finding for finding in findings if not finding.severity_assumed]
    if len(stated) == len(findings):
        return findings
    stated.sort(key=lambda finding: finding.severity.rank)
    known = {_problem(finding): finding.severity for finding in stated}
    return [_rated(f, known.get(_problem(f))) if f.severity_assumed else f for f in findings]


def is_malicious(finding: Finding) -> bool:
    return finding.kind is Kind.DEPENDENCY and marks_malware(finding.advisories, finding.cwes)


def _named(finding: Finding, aliases: Aliases) -> Finding:
    identity = aliases.identity(finding.advisories)
    if finding.advisories[: len(identity)] == identity:
        return finding
    return replace(finding, advisories=tuple(dict.fromkeys(identity + finding.advisories)))


def _problem(finding: Finding) -> Hashable:
    if finding.advisories:
        return finding.advisories[0]
    return finding.location.line if finding.location else finding.assets


def _rated(finding: Finding, stated: Severity | None) -> Finding:
    if stated:
        return replace(finding, severity=stated)
    if is_malicious(finding):  # which only another report's name for it may show
        return replace(finding, severity=assumed_severity(is_malicious=True))
    return finding
