"""Carries proof from one source to the findings of another."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from cypherfix_core.records.findings import Finding, Kind, Signal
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


class Witness(NamedTuple):
    """The finding that shows a signal."""

    finding: Finding
    link: str = ""  # what it has in common with the remediation, when it belongs to another


class Correlation:
    """What a project's findings prove about each CVE, and about each weakness at an endpoint."""

    def __init__(self, findings: Iterable[Finding]) -> None:
        self._proofs: defaultdict[str, dict[Signal, Finding]] = defaultdict(dict)
        proving = (finding for finding in findings if not _SHARED.isdisjoint(finding.signals))
        for finding in sorted(proving, key=lambda finding: finding.id):
            for flaw in _flaws(finding):
                for signal in _SHARED.intersection(finding.signals):
                    self._proofs[flaw].setdefault(signal, finding)

    def witnesses(self, findings: Sequence[Finding]) -> dict[Signal, Witness]:
        """One witness for each signal that a group earns; its own findings are asked first."""
        found: dict[Signal, Witness] = {}
        for finding in findings:
            for signal in finding.signals:
                found.setdefault(signal, Witness(finding))
        for finding in findings if self._proofs else ():
            for flaw in _flaws(finding):
                for signal, proof in self._proofs.get(flaw, {}).items():
                    found.setdefault(signal, Witness(proof, flaw))
        return found


def _flaws(finding: Finding) -> Iterator[str]:
    yield from finding.cves
    if finding.kind is Kind.ENDPOINT and finding.weakness:
        yield from (f"{finding.weakness} at {url}" for url in endpoints(finding))
