"""The fourteen signals: which findings show each, what it is worth, and the reason given."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from operator import attrgetter
from typing import NamedTuple

from cypherfix_core.prose import cut, listed
from cypherfix_core.records.findings import Finding, Kind, Severity, Signal
from cypherfix_core.records.remediations import Points
from triage.grouping.hosts import endpoints

# These say something about the flaw itself. The others describe only the place where it was seen.
_SHARED = frozenset(
    {
        Signal.CHAIN_EXPLOIT_SUCCESS,
        Signal.CONFIRMED_EXPLOIT,
        Signal.CHAIN_ACCESS_GAINED,
        Signal.CISA_KEV,
        Signal.CHAIN_CREDENTIAL,
    }
)
_FIXED = {
    Signal.CHAIN_EXPLOIT_SUCCESS: (1200, "An attack chain exploited it"),
    Signal.CONFIRMED_EXPLOIT: (1000, "A scanner confirmed it with a working exploit"),
    Signal.CHAIN_ACCESS_GAINED: (900, "An attack chain gained access or privileges"),
    Signal.CISA_KEV: (800, "CISA lists it as exploited in the wild"),
    Signal.CHAIN_CREDENTIAL: (700, "An attack chain obtained a credential"),
    Signal.SECRET_EXPOSED: (500, "A credential or a sensitive file is exposed"),
    Signal.CHAIN_REACHABILITY: (200, "It is on a host with a public address"),
    Signal.DAST_CONFIRMED: (150, "A dynamic scan triggered it in the running application"),
    Signal.INJECTABLE_PARAM: (100, "A parameter is marked as injectable"),
    Signal.CERT_EXPIRED: (80, "The certificate has expired"),
    Signal.CERT_WEAK: (40, "The certificate is self-signed or weak"),
    Signal.GVM_QOD: (30, "GVM rates its quality of detection at 70 or more"),
}
_SEVERITY = {Severity.CRITICAL: 50, Severity.HIGH: 40, Severity.MEDIUM: 20, Severity.LOW: 10}
_MAX_CVSS_POINTS = 100
_TITLE_LENGTH = 80


class SignalSource(NamedTuple):
    """The finding that shows a signal."""

    finding: Finding
    link: str = ""  # what it has in common with the remediation, when it belongs to another


class Correlation:
    """Shares evidence: an exploit of a CVE, or at an endpoint, counts for all its findings."""

    def __init__(self, findings: Iterable[Finding]) -> None:
        self._proofs: defaultdict[str, dict[Signal, Finding]] = defaultdict(dict)
        proving = (finding for finding in findings if not _SHARED.isdisjoint(finding.signals))
        for finding in sorted(proving, key=lambda finding: finding.id):
            for flaw in _flaws(finding):
                for signal in _SHARED.intersection(finding.signals):
                    self._proofs[flaw].setdefault(signal, finding)

    def sources(self, findings: Sequence[Finding]) -> dict[Signal, SignalSource]:
        """The finding behind each signal that a group earns. Its own findings come first."""
        found: dict[Signal, SignalSource] = {}
        for finding in findings:
            for signal in finding.signals:
                found.setdefault(signal, SignalSource(finding))
        for finding in findings if self._proofs else ():
            for flaw in _flaws(finding):
                for signal, proof in self._proofs.get(flaw, {}).items():
                    found.setdefault(signal, SignalSource(proof, flaw))
        return found


def _flaws(finding: Finding) -> Iterator[str]:
    yield from finding.cves
    if finding.kind is Kind.ENDPOINT and finding.weakness:
        yield from (f"{finding.weakness} at {url}" for url in endpoints(finding))


def score(
    findings: Sequence[Finding], sources: Mapping[Signal, SignalSource]
) -> tuple[Points, ...]:
    """Each signal at most once, the largest first. The findings come the worst first."""
    earned = [_cvss(findings), _severity(findings[0])]
    if sources:
        earned[:0] = [
            Points(signal, points, f"{claim} ({_source(signal, sources[signal])})")
            for signal, (points, claim) in _FIXED.items()
            if signal in sources
        ]
    earned.sort(key=attrgetter("points"), reverse=True)
    return tuple([each for each in earned if each.points > 0])


def _source(signal: Signal, source: SignalSource) -> str:
    finding = source.finding
    if signal is Signal.CHAIN_REACHABILITY and finding.assets:
        return listed(asset.name for asset in finding.assets)
    link = source.link and f"; linked by {source.link}"
    return f"{finding.tool}: {cut(finding.title, _TITLE_LENGTH)}{link}"


def _cvss(findings: Sequence[Finding]) -> Points:
    worst = max(findings, key=lambda finding: finding.cvss or 0)
    cvss = worst.cvss or 0
    points = min(math.floor(cvss * 10 + 0.5), _MAX_CVSS_POINTS)
    name = cves[0] if (cves := worst.cves) else worst.rule
    return Points(Signal.CVSS_SCORE, points, f"The highest CVSS is {cvss:.1f} ({name})")


def _severity(worst: Finding) -> Points:
    basis = f"assumed: {worst.tool} gave none" if worst.severity_assumed else worst.tool
    return _weight(worst.severity, basis)


@lru_cache(1024)
def _weight(severity: Severity, basis: str) -> Points:
    reason = f"The highest severity is {severity} ({basis})"
    return Points(Signal.SEVERITY_WEIGHT, _SEVERITY.get(severity, 0), reason)
