"""Adds threat data to findings. What a scanner said stays, and what it left out is filled in."""

from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from datetime import date

from msgspec import Struct
from msgspec.structs import replace

from cypherfix_core.records.findings import Finding, Kind, Package, Severity, Signal
from cypherfix_core.records.threats import Advisory
from triage.reconciling import ABOUT_A_PACKAGE
from triage.threats import limits
from triage.threats.cache import ThreatCache


class _Known(Struct, frozen=True, gc=False):
    """What holds for every finding of one advisory."""

    names: tuple[str, ...]
    is_exploited: bool
    epss: float | None
    severity: Severity | None
    cvss: float | None
    fixes: Sequence[Package]


class AliasGroup(Struct, frozen=True):
    names: Sequence[str]
    records: Sequence[Advisory]
    as_of: date


class Enricher:
    def __init__(
        self,
        groups: Mapping[str, AliasGroup],
        exploited: Set[str],
        epss: Mapping[str, float],
        *,
        keeps_epss: bool,
    ) -> None:
        self._groups = groups
        self._exploited = exploited
        self._epss = epss
        self._keeps_epss = keeps_epss
        self._known: dict[tuple[Kind, str, tuple[str, ...]], _Known] = {}

    def enrich(self, finding: Finding) -> Finding:
        if not finding.advisories:
            return finding
        key = finding.kind, finding.rule, finding.advisories
        if not (known := self._known.get(key)):
            known = self._known[key] = self._look_up(*key)
        severity = known.severity if finding.severity_assumed else None
        signals, epss = finding.signals, finding.epss
        if known.is_exploited and Signal.CISA_KEV not in signals:
            signals += (Signal.CISA_KEV,)
        if known.epss is not None and (epss is None or not self._keeps_epss):
            epss = known.epss
        return replace(
            finding,
            advisories=known.names,
            severity=severity or finding.severity,
            severity_assumed=finding.severity_assumed and not severity,
            cvss=known.cvss if finding.cvss is None else finding.cvss,
            package=finding.package and _with_fixes(finding.package, known.fixes),
            signals=signals,
            epss=epss,
        )

    def _look_up(self, kind: Kind, rule: str, names: tuple[str, ...]) -> _Known:
        severity, cvss, fixes = None, None, list[Package]()
        if groups := [self._groups[name] for name in names if name in self._groups]:
            records = [record for group in groups for record in group.records]
            if kind in ABOUT_A_PACKAGE:  # elsewhere, its advisories are several problems
                aliases = [name for group in groups for name in group.names]
                names = tuple(dict.fromkeys([*names, *aliases]))
                records.sort(key=lambda record: _distance(record, rule))
            else:
                records.sort(key=lambda record: (-(record.cvss or 0), record.id))
            for record in records:
                severity, cvss = severity or record.severity, cvss or record.cvss
                fixes += record.fixes
        epss = max([self._epss[name] for name in names if name in self._epss], default=None)
        return _Known(names, not self._exploited.isdisjoint(names), epss, severity, cvss, fixes)


def _distance(record: Advisory, rule: str) -> tuple[bool, bool, bool, str]:
    """A finding's own record comes first, then those that name it, GitHub's before others."""
    return record.id != rule, rule not in record.aliases, record.id[:4] != "GHSA", record.id


def _with_fixes(package: Package, fixes: Sequence[Package]) -> Package:
    for fix in () if package.fixed_versions else fixes:
        if fix.ecosystem == package.ecosystem and fix.name.lower() == package.name.lower():
            return replace(package, fixed_versions=fix.fixed_versions)
    return package


def alias_groups(names: Set[str], cache: ThreatCache) -> dict[str, AliasGroup]:
    """The groups of these advisories, by each name. Aliases are symmetric and transitive."""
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
    groups: dict[str, AliasGroup] = {}
    for name in naming:
        if name not in groups:
            groups |= _group_of(name, naming)
    return groups


def _group_of(name: str, naming: Mapping[str, Sequence[Advisory]]) -> dict[str, AliasGroup]:
    names, waiting, records = {name}, [name], {}
    while waiting:
        for record in naming[waiting.pop()]:
            if record.id not in records:
                records[record.id] = record
                waiting += (new := {record.id, *record.aliases} - names)
                names |= new
    as_of = max(record.as_of for record in records.values())
    if len(names) > limits.MOST_NAMES:
        return {
            one: AliasGroup((), [records[one]] if one in records else (), as_of) for one in names
        }
    return dict.fromkeys(names, AliasGroup(sorted(names), list(records.values()), as_of))
