"""The threat data that one triage sees: the cache, and any feeds among its inputs."""

from collections.abc import Mapping, Sequence, Set

from cypherfix_core.prose import counted
from cypherfix_core.records.findings import Finding
from cypherfix_core.records.threats import EPSS, KEV, LABELS, OSV, Feed, today
from triage.threats.cache import CachedFeed, ThreatCache
from triage.threats.enrichment import AliasGroup, Enricher, alias_groups
from triage.threats.osv import is_id

_UPDATE = "`cypherfix threats update`"
_ENTRIES = {KEV: "CVE", EPSS: "score", OSV: "record"}
_WITHOUT = {
    KEV: "exploited CVEs may rank too low",
    EPSS: "ties are not broken by how likely an exploit is",
    OSV: "severities, aliases and fixed versions that a report lacks stay missing",
}


class Threats:
    """`notes` and `row` depend on the findings that were last given to `enrich`."""

    def __init__(self, cache: ThreatCache, given: Sequence[Feed] = ()) -> None:
        self._cache = cache
        self._given = given  # the oldest first
        self._cached = cache.held()
        self._held = dict(self._cached)
        for feed in given:
            held = self._held.get(feed.name)
            if not held or (held.is_no_newer_than(feed) and not held.is_much_larger_than(feed)):
                self._held[feed.name] = CachedFeed(len(feed.scores), feed.as_of, today())
        self._is_needed = True
        self._unknown = 0  # findings that lack something which OSV was not asked about

    def enrich(self, findings: Sequence[Finding]) -> list[Finding]:
        names = {name for finding in findings for name in finding.advisories}
        self._is_needed = bool(names)
        groups = alias_groups(names, self._cache)
        self._measure(findings, names, groups)
        cves = {name for name in names | groups.keys() if name.startswith("CVE-")}
        exploited, epss = set(self._scores(KEV, cves)), self._scores(EPSS, cves)
        # A scanner's EPSS has no date, and is likely to be newer than a stale cache's.
        is_given = any(feed.name == EPSS for feed in self._given)
        keeps_epss = not is_given and EPSS in self._held and self._held[EPSS].is_stale
        enricher = Enricher(groups, exploited, epss, keeps_epss=keeps_epss)
        return list(map(enricher.enrich, findings))

    @property
    def notes(self) -> list[str]:
        if self._is_needed and not self._held:
            return [f"No threat data is held, so exploited CVEs may rank too low; run {_UPDATE}"]
        lines = [self._note(kind) for kind in LABELS if kind in self._held or self._is_needed]
        if self._unknown:
            count = counted(self._unknown, "finding")
            lines.append(f"OSV may fill in the severity, CVE or fix of {count}; run {_UPDATE}")
        return lines

    def row(self) -> dict[str, object]:
        return {kind: _row(self._held.get(kind)) for kind in LABELS} | {"notes": self.notes}

    def _scores(self, kind: str, cves: Set[str]) -> dict[str, float]:
        """The newest for each CVE."""
        cached = self._cache.scores(kind, cves)
        older, newer = dict[str, float](), dict[str, float]()
        for feed in self._given:
            if feed.name == kind:
                its = {cve: feed.scores[cve] for cve in cves if cve in feed.scores}
                is_older = kind in self._cached and not self._cached[kind].is_no_newer_than(feed)
                (older if is_older else newer).update(its)
        return older | cached | newer

    def _measure(
        self, findings: Sequence[Finding], names: Set[str], groups: Mapping[str, AliasGroup]
    ) -> None:
        """OSV's records are fetched by project, so their age is that of the oldest in use."""
        if held := self._cached.get(OSV):
            as_of = min((one.as_of for one in groups.values()), default=held.as_of)
            self._held[OSV] = CachedFeed(held.entries, as_of, held.read_on)
        unasked = set(filter(is_id, names - groups.keys()))
        self._unknown = sum(
            _lacks_something(one)
            for one in findings
            if not unasked.isdisjoint(one.advisories) and groups.keys().isdisjoint(one.advisories)
        )

    def _note(self, kind: str) -> str:
        if not (held := self._held.get(kind)):
            return f"{LABELS[kind]}: none held, so {_WITHOUT[kind]}; run {_UPDATE}"
        days = counted(held.age, "day")
        if held.as_of:
            age = f"of {held.as_of} ({f'{days} old' if held.age else 'today'})"
        else:
            age = f"without a date (read {f'{days} ago' if held.age else 'today'})"
        warning = f", which is stale; run {_UPDATE}" if held.is_stale else ""
        return f"{LABELS[kind]}: {counted(held.entries, _ENTRIES[kind])} {age}{warning}"


def _lacks_something(finding: Finding) -> bool:
    if not finding.package:
        return False
    return finding.severity_assumed or not (finding.cves and finding.package.fixed_versions)


def _row(held: CachedFeed | None) -> dict[str, object] | None:
    if not held:
        return None
    return {
        "entries": held.entries,
        "asOf": held.as_of,
        "readOn": held.read_on,
        "ageDays": held.age,
        "stale": held.is_stale,
    }
