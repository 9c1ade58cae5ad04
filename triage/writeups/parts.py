"""What every write-up is made of, including the evidence: where each finding is and who saw it."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from cypherfix_core.prose import counted, cut, listed
from cypherfix_core.records.findings import Finding, Kind
from cypherfix_core.records.remediations import Complexity, RemediationType
from triage.grouping.keys import Key
from triage.reconciling import ABOUT_A_PACKAGE

_NAME_LENGTH = 100
_DESCRIPTION_LENGTH = 600
_TITLE_LENGTH = 300
_SHOWN = 20
_EVIDENCE_LENGTH = 1500  # of each finding


class WriteUp(NamedTuple):
    title: str
    description: str
    solution: str
    type: RemediationType
    category: str
    complexity: Complexity


def lead_of(key: Key, findings: Sequence[Finding]) -> Finding:
    """The worst of its own kind: others may have joined it."""
    return next(finding for finding in findings if finding.kind is key.kind)


def name_of(finding: Finding) -> str:
    return _first_sentence(finding.title or finding.rule)


def software(finding: Finding) -> str:
    package = finding.package
    return f"{package.name} {package.version}".strip() if package else name_of(finding)


def advisories_of(finding: Finding) -> tuple[str, ...]:
    """Each under one name."""
    return finding.cves or finding.advisories[:1] or (name_of(finding),)


def advisories(findings: Sequence[Finding]) -> list[str]:
    distinct = {finding.advisories or finding.id: finding for finding in findings}.values()
    return list(dict.fromkeys([name for finding in distinct for name in advisories_of(finding)]))


def affected(what: str, names: Sequence[str], findings: Sequence[Finding]) -> str:
    """Counts the advisories, and describes the worst that a report describes."""
    count = counted(len(names), "advisory", "advisories")
    text = f"{what} is affected by {count}: {listed(names)}."
    for finding in findings:
        if finding.description:
            said = cut(finding.description, _DESCRIPTION_LENGTH)
            return f"{text}\n\n{advisories_of(finding)[0]}: {said}"
    return text


def given(findings: Sequence[Finding]) -> str:
    """A scanner's own solution."""
    return next((finding.solution for finding in findings if finding.solution), "")


def assets(findings: Sequence[Finding]) -> list[str]:
    return sorted({asset.name for finding in findings for asset in finding.assets})


def tools(findings: Sequence[Finding]) -> str:
    return listed(sorted({finding.tool for finding in findings}))


@lru_cache(4096)
def _first_sentence(title: str) -> str:
    """Some scanners' titles are whole paragraphs."""
    return cut(" ".join(title.split()).partition(". ")[0].removesuffix("."), _NAME_LENGTH)


def evidence(findings: Sequence[Finding]) -> str:
    """An advisory against a package is one entry, however many scanners reported it."""
    alike: dict[object, list[Finding]] = {}
    for finding in findings:
        if finding.package and finding.advisories and finding.kind in ABOUT_A_PACKAGE:
            package = finding.package.name if finding.kind is Kind.IMAGE else ""
            alike.setdefault((package, finding.advisories[0]), []).append(finding)
        else:
            alike[finding.id] = [finding]
    entries = [_entry(reports) for reports in list(alike.values())[:_SHOWN]]
    if (rest := len(alike) - _SHOWN) > 0:
        entries.append(f"... and {rest} more")
    return "\n\n".join(entries)


def _entry(reports: Sequence[Finding]) -> str:
    first = reports[0]
    title = cut(first.title, _TITLE_LENGTH)
    source = _source(first) if len(reports) == 1 else listed(map(_source, reports))
    place = str(first.location or listed(assets(reports)))
    seen = cut(first.evidence, _EVIDENCE_LENGTH)
    return f"{place and f'{place}: '}{title} ({source})\n{seen}".rstrip()


def _source(finding: Finding) -> str:
    return finding.tool if finding.rule in finding.title else f"{finding.tool} {finding.rule}"
