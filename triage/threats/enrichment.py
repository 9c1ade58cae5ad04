"""Lays threat data over findings. What a scanner said stands; what it left out is filled in."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from datetime import date

from msgspec import Struct
from msgspec.structs import replace

from cypherfix_core.records.findings import Finding, Kind, Package, Signal
from cypherfix_core.records.threats import Advisory
from triage.threats import limits
from triage.threats.cache import Cache

# Elsewhere, a finding's advisories are several problems, and aliases would change its group.
_ONE_ADVISORY = (Kind.DEPENDENCY, Kind.IMAGE)


class Problem(Struct, frozen=True):
    """The records that OSV ties together as aliases."""

    names: Sequence[str]
    records: Sequence[Advisory]
    as_of: date


def problems_named(names: Set[str], cache: Cache) -> dict[str, Problem]:
    """By each of their names. Aliases hold in both directions, and through one another."""
    records: dict[str, Advisory] = {}
    asked, wanted = set[str](), set(names)
    for _ in range(limits.MOST_NAMES):
        asked |= wanted
        found = cache.advisories(wanted)
        records |= {one.id: one for one in found}
        if not (wanted := {name for one in found for name in (one.id, *one.aliases)} - asked):
            break
    naming = defaultdict[str, list[Advisory]](list)
    for record in records.values():
        for name in (record.id, *record.aliases):
            naming[name].append(record)
    problems: dict[str, Problem] = {}
    for name in naming:
        if name not in problems:
            problems |= _tied_to(name, naming)
    return problems


def _tied_to(name: str, naming: Mapping[str, Sequence[Advisory]]) -> dict[str, Problem]:
    names, waiting, records = {name}, [name], {}
    while waiting:
        for record in naming[waiting.pop()]:
            if record.id not in records:
                records[record.id] = record
                waiting += (new := {record.id, *record.aliases} - names)
                names |= new
    as_of = max(record.as_of for record in records.values())
    if len(names) > limits.MOST_NAMES:
        return {one: Problem((), [records[one]] if one in records else (), as_of) for one in names}
    return dict.fromkeys(names, Problem(sorted(names), list(records.values()), as_of))


def filled_in(finding: Finding, problems: Mapping[str, Problem]) -> Finding:
    its = [problems[name] for name in finding.advisories if name in problems]
    if not its:
        return finding
    names, package = finding.advisories, finding.package
    if finding.kind in _ONE_ADVISORY:
        names = tuple(dict.fromkeys([*names, *(name for one in its for name in one.names)]))
    lacks_fixes = finding.kind is Kind.DEPENDENCY and package and not package.fixed_versions
    if not (lacks_fixes or finding.severity_assumed or finding.cvss is None):
        return replace(finding, advisories=names)

    records = _by_trust(finding, (record for one in its for record in one.records))
    severity = next((one.severity for one in records if one.severity), None)
    if finding.severity_assumed and severity:
        finding = replace(finding, severity=severity, severity_assumed=False)
    return replace(
        finding,
        advisories=names,
        cvss=finding.cvss or next((one.cvss for one in records if one.cvss), finding.cvss),
        package=_with_fixes(package, records) if package and lacks_fixes else package,
    )


def _by_trust(finding: Finding, records: Iterable[Advisory]) -> list[Advisory]:
    """Its own record, then those that name it, GitHub's first. Of several problems, the worst."""
    rule = finding.rule
    if finding.kind not in _ONE_ADVISORY:
        return sorted(records, key=lambda one: (-(one.cvss or 0), one.id))
    return sorted(
        records,
        key=lambda one: (one.id != rule, rule not in one.aliases, one.id[:4] != "GHSA", one.id),
    )


def _with_fixes(package: Package, records: Iterable[Advisory]) -> Package:
    name = package.name.casefold()
    for record in records:
        for fix in record.fixes:
            if fix.ecosystem == package.ecosystem and fix.name.casefold() == name:
                return replace(package, fixed_versions=fix.fixed_versions)
    return package


def rated(
    finding: Finding, exploited: Set[str], epss: Mapping[str, float], *, keeps_epss: bool
) -> Finding:
    """With CISA's signal and the highest EPSS of any of its CVEs."""
    names = finding.advisories
    if not exploited.isdisjoint(names) and Signal.CISA_KEV not in finding.signals:
        finding = replace(finding, signals=(*finding.signals, Signal.CISA_KEV))
    scores = [epss[name] for name in names if name in epss]
    if not scores or (keeps_epss and finding.epss is not None):
        return finding
    return replace(finding, epss=max(scores))
