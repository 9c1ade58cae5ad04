"""Turns all of a project's findings into scored remediations."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TypeVar

from msgspec.structs import replace

from cypherfix_core.code_owners import CodeOwners
from cypherfix_core.patterns import first_covering, rule_names
from cypherfix_core.records.campaigns import Tracked
from cypherfix_core.records.findings import Finding, Location
from cypherfix_core.records.remediations import Remediation, SetAside, StandingRule
from cypherfix_core.records.repositories import Importance, Repository
from cypherfix_core.risk import assess
from triage.grouping import group
from triage.grouping.ids import identified
from triage.grouping.keys import Key
from triage.reconciling import with_common_names, with_known_severities
from triage.scoring import Correlation, score
from triage.writeups import write_up
from triage.writeups.parts import evidence

_T = TypeVar("_T")
_NOWHERE = Location("")


class Groups:
    """A project's findings by remediation id. Each is in exactly one, whatever their order."""

    def __init__(
        self,
        project_id: str,
        findings: Iterable[Finding],
        rules: Sequence[StandingRule] = (),
        repositories: Iterable[Repository] = (),
        stored: Collection[Tracked] = (),
        code_owners: Mapping[str, CodeOwners] | None = None,
    ) -> None:
        """Groups that continue `stored` remediations keep their ids."""
        self._importance = {one.name: one.importance for one in repositories}
        self._code_owners = code_owners or {}
        self._reproduced = {one.remediation.id for one in stored if one.remediation.is_reproduced}
        distinct = with_common_names(dict.fromkeys(findings))
        self._rules = rules
        self._taken = {f.id: rule for f in distinct if (rule := first_covering(rules, f))}
        self._correlation = Correlation(distinct)
        self._groups = identified(project_id, group(distinct), stored)
        self.ids = self._groups.keys()

    def findings(self, *ids: str) -> list[Finding]:
        """Without those that standing rules set aside, unless that is all of them."""
        members = [f for one in ids for f in with_known_severities(self._groups[one][1])]
        return sorted([f for f in members if f.id not in self._taken] or members, key=_worst_first)

    def remediation(self, remediation_id: str, *duplicates: str) -> Remediation:
        """Written up, scored and ranked over its own findings and those of the duplicates."""
        key, _ = self._groups[remediation_id]
        findings = self.findings(remediation_id, *duplicates)
        made = _remediation(remediation_id, key, findings, self._correlation)
        set_aside = self._set_aside(remediation_id, *duplicates) if self._taken else ()
        is_reproduced = any(one in self._reproduced for one in (remediation_id, *duplicates))
        if set_aside or is_reproduced:
            made = replace(made, set_aside=set_aside, is_reproduced=is_reproduced)
        if code_owners := self._code_owners.get(key.repository):
            made = replace(made, owners=code_owners.of(made.files))
        return assess(made, findings, self._importance.get(key.repository, Importance.NORMAL))

    def _set_aside(self, *ids: str) -> tuple[SetAside, ...]:
        taken = defaultdict(list)
        for key in sorted(
            {f.id for one in ids for f in self._groups[one][1] if f.id in self._taken}
        ):
            taken[self._taken[key]].append(key)
        return tuple(SetAside(rule, tuple(taken[rule])) for rule in self._rules if rule in taken)


def _worst_first(finding: Finding) -> tuple[int, bool, float, str, int, str]:
    place, cvss = finding.location or _NOWHERE, finding.cvss or 0
    is_assumed = finding.severity_assumed
    return -finding.severity.rank, is_assumed, -cvss, place.path, place.line, finding.id


def _remediation(
    remediation_id: str, key: Key, findings: list[Finding], correlation: Correlation
) -> Remediation:
    sources = correlation.sources(findings)
    text = write_up(key, findings)
    with_proofs = findings + [source.finding for source in sources.values()]
    names = _once([name for f in findings for name in f.advisories])
    rules = {name for f in findings for name in rule_names(f)}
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
        points=score(findings, sources),
        finding_ids=_once([finding.id for finding in findings]),
        files=tuple(sorted({f.location.path for f in findings if f.location})),
        scanners=tuple(sorted({f.tool for f in findings})),
        rules=tuple(sorted(rule for rule in rules if not rule.startswith(("CVE-", "CWE-")))),
        assets=_once([asset for f in findings for asset in f.assets]),
        cves=tuple([name for name in names if name.startswith("CVE-")]),
        cwes=_once([cwe for f in findings for cwe in f.cwes]),
        capecs=_once([capec for f in findings for capec in f.capecs]),
        cvss=max([f.cvss for f in findings if f.cvss is not None], default=None),
        epss=max([f.epss for f in findings if f.epss is not None], default=None),
        attack_path="\n".join(sorted({f.attack_path for f in with_proofs if f.attack_path})),
    )


def _once(values: list[_T]) -> tuple[_T, ...]:
    return tuple(dict.fromkeys(values)) if values else ()
