"""Turns all of a project's findings into remediations, the most urgent first."""

from collections.abc import Iterable

from cypherfix_core.records.findings import Finding, Location, fingerprint
from cypherfix_core.records.remediations import Remediation
from triage.correlation import Correlation
from triage.grouping import Key, group
from triage.scoring import score
from triage.writeups import evidence, write_up

_ID_LENGTH = 12
_NOWHERE = Location("")


def rank(project_id: str, findings: Iterable[Finding]) -> list[Remediation]:
    """Every finding is in exactly one remediation, and their order changes nothing."""
    groups = Groups(project_id, findings)
    return sorted(map(groups.remediation, groups.ids), key=lambda remediation: remediation.order)


class Groups:
    """A project's findings, by the id of the remediation that each belongs to."""

    def __init__(self, project_id: str, findings: Iterable[Finding]) -> None:
        distinct = set(findings)
        self._correlation = Correlation(distinct)
        self._members = group(distinct)
        self._keys = {fingerprint(project_id, key, length=_ID_LENGTH): key for key in self._members}
        self.ids = self._keys.keys()

    def findings(self, *ids: str) -> list[Finding]:
        members = (finding for one in ids for finding in self._members[self._keys[one]])
        return sorted(members, key=_worst_first)

    def remediation(self, remediation_id: str, *duplicates: str) -> Remediation:
        """Written up and scored over its own findings and those of the duplicates."""
        findings = self.findings(remediation_id, *duplicates)
        return _remediation(remediation_id, self._keys[remediation_id], findings, self._correlation)


def _worst_first(finding: Finding) -> tuple[int, float, str, int, str]:
    place = finding.location or _NOWHERE
    return -finding.severity.rank, -(finding.cvss or 0), place.path, place.line, finding.id


def _remediation(
    remediation_id: str, key: Key, findings: list[Finding], correlation: Correlation
) -> Remediation:
    witnesses = correlation.witnesses(findings)
    text = write_up(key.kind, findings)
    with_proofs = (*findings, *(witness.finding for witness in witnesses.values()))
    return Remediation(
        id=remediation_id,
        key=str(key),
        repository=key.repository or None,
        title=text.title,
        description=text.description,
        evidence=evidence(findings),
        solution=text.solution,
        severity=findings[0].severity,
        type=text.type,
        category=text.category,
        complexity=text.complexity,
        points=score(findings, witnesses),
        finding_ids=tuple(dict.fromkeys(finding.id for finding in findings)),
        files=tuple(sorted({f.location.path for f in findings if f.location})),
        assets=tuple(dict.fromkeys(asset for f in findings for asset in f.assets)),
        cves=tuple(dict.fromkeys(cve for f in findings for cve in f.cves)),
        cwes=tuple(dict.fromkeys(cwe for f in findings for cwe in f.cwes)),
        capecs=tuple(dict.fromkeys(capec for f in findings for capec in f.capecs)),
        cvss=max((f.cvss for f in findings if f.cvss is not None), default=None),
        epss=max((f.epss for f in findings if f.epss is not None), default=None),
        attack_path="\n".join(sorted({f.attack_path for f in with_proofs if f.attack_path})),
    )
