"""Compares one run's reports with the stored findings: which are still there, gone, or back."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

from msgspec import Struct
from msgspec.structs import astuple, replace

from cypherfix_core.records.findings import Finding, fingerprint
from cypherfix_core.records.repositories import Tree
from cypherfix_core.records.scans import Coverage, LastSeen, StoredScan, tied_scope
from cypherfix_core.reports.interface import Report
from triage.history.base_branch import Presence, by_file, file_of
from triage.history.resolver import OpenReason, Resolver
from triage.history.untied import match_untied

SHARD_SECONDS = 6 * 3600  # scans this close together may be parts of one
SKEW_SECONDS = 24 * 3600  # a time further ahead than any time zone explains is not believed
REMEMBERED = 8  # earlier scans of each scope


class _Sighting(Struct, frozen=True, gc=False):
    at: float
    source: str
    is_dated: bool
    is_repeat: bool  # the last report at its path said the same
    is_reread: bool  # this very file was read before
    finding: Finding


class FindingHistory:
    """The stored findings, updated by one run's reports. Their order does not matter."""

    def __init__(
        self,
        findings: Mapping[str, Finding],
        last_seen: Mapping[str, LastSeen],
        trees: Mapping[str, Tree],
        now: float,
    ) -> None:
        self.stored = findings  # as they were before this run
        self.findings = dict(findings)
        self.last_seen = dict(last_seen)
        self.seen: set[str] = set()  # the open findings that the reports contain
        self.confirmed: dict[str, float] = {}  # when, for those seen later than ever before
        self.gone: dict[str, StoredScan] = {}  # with the scan that showed it
        self.not_seen: dict[str, OpenReason] = {}  # why each that a newer scan lacks stays open
        self.renamed: dict[str, str] = {}  # untied findings, and the tied ones that they became
        self._seen_before = last_seen
        self._trees = trees
        self._now = now
        self._scans: dict[str, list[StoredScan]] = defaultdict(list)  # this run's, the newest first
        self._earlier: Mapping[str, Sequence[StoredScan]] = {}

    def add(self, reports: Sequence[Report], earlier: Mapping[str, Sequence[StoredScan]]) -> None:
        """`earlier` are the remembered scans of the reports' scopes."""
        self._earlier = earlier
        sightings: dict[str, _Sighting] = {}
        for report in sorted(reports, key=lambda one: (one.source, one.path)):
            for sighting in self._read(report):
                known = sightings.setdefault(sighting.finding.id, sighting)
                if known is not sighting:
                    sightings[sighting.finding.id] = _merged(sighting, known)
        self._assign_empty_reports()
        for scans in self._scans.values():
            scans.sort(key=self._order, reverse=True)
        matches = self._merge_untied(sightings)
        self._match_reread(sightings)
        self._resolver = Resolver(
            self._trees, [one.finding for one in sightings.values()], self.open()
        )
        for sighting in sightings.values():
            self._record(sighting)
        for untied, tied in matches.items():
            if tied.id in self.seen and untied in self.findings:
                del self.findings[untied], self.last_seen[untied]
                self.renamed[untied] = tied.id
        self._resolve_absent()

    def open(self) -> list[Finding]:
        return [one for key, one in self.findings.items() if self.last_seen[key].gone_at is None]

    def open_before(self) -> list[Finding]:
        return [one for key, one in self.stored.items() if self._seen_before[key].gone_at is None]

    def to_remember(self, scope: str) -> list[StoredScan]:
        scans = self._scans.get(scope, [])
        return sorted([*scans, *self._still_remembered(scope)], key=self._order, reverse=True)

    def _still_remembered(self, scope: str) -> list[StoredScan]:
        """The earlier scans, except those that a report at the same path has replaced."""
        latest = {_slot(scan): self._time(scan) for scan in reversed(self._scans.get(scope, []))}
        kept = [
            scan
            for scan in self._earlier.get(scope, ())
            if _slot(scan) not in latest or (scan.coverage.at or 0) > latest[_slot(scan)]
        ]
        return kept[:REMEMBERED]

    def _read(self, report: Report) -> Iterator[_Sighting]:
        by_scope: dict[str, list[Finding]] = defaultdict(list)
        for finding in report.findings:
            by_scope[finding.scope].append(finding)
        digests = {key: fingerprint(*sorted(f.id for f in its)) for key, its in by_scope.items()}
        stamps = {coverage.stamp for coverage in report.coverage} - {""}
        times: dict[str, list[float | None]] = defaultdict(list)
        for coverage in map(self._without_future_time, report.coverage):
            scan = StoredScan(report.source, digests.get(coverage.scope, ""), coverage, report.path)
            self._scans[coverage.scope].append(scan)
            times[coverage.scope].append(coverage.at)
        for scope, findings in by_scope.items():
            is_dated = scope in times and None not in times[scope]
            at = max(at or 0 for at in times[scope]) if is_dated else self._now
            is_repeat = scope not in times or any(
                (scan.source, scan.digest) == (report.source, digests[scope])
                for scan in self._earlier.get(scope, ())
            )
            is_reread = any(scan.coverage.stamp in stamps for scan in self._earlier.get(scope, ()))
            for finding in findings:
                yield _Sighting(at, report.source, is_dated, is_repeat, is_reread, finding)

    def _without_future_time(self, coverage: Coverage) -> Coverage:
        is_ahead = coverage.at is not None and coverage.at > self._now + SKEW_SECONDS
        return replace(coverage, at=None) if is_ahead else coverage

    def _assign_empty_reports(self) -> None:
        """An empty report is of the repository that reports at its path have always been of."""
        strays = [scan for scan in chain(*self._scans.values()) if scan.coverage.is_stray]
        repositories: dict[str, set[str]] = defaultdict(set)
        for key, finding in self.findings.items() if strays else ():
            if finding.repository:
                repositories[self.last_seen[key].source].add(finding.repository)
        anywhere = set().union(*repositories.values())
        for scan in strays:
            at_its_path = repositories[scan.source] if scan.source else set()
            # In a project's only repository, it is placed just to say why it resolves nothing.
            if len(names := at_its_path or anywhere) == 1:
                scope = tied_scope(scan.coverage.scope, min(names))
                coverage = replace(
                    scan.coverage, scope=scope, is_stray=False, is_certain=bool(at_its_path)
                )
                self._scans[scope].append(replace(scan, coverage=coverage))

    def _merge_untied(self, sightings: dict[str, _Sighting]) -> dict[str, Finding]:
        """A finding that is known both with its repository and without counts as the tied one."""
        found = chain(self.findings.values(), (one.finding for one in sightings.values()))
        if len({finding.repository is None for finding in found}) < 2:
            return {}
        seen = [(one.source, one.finding) for one in sightings.values()]
        stored = [(self.last_seen[one.id].source, one) for one in self.open()]
        matches = match_untied(seen, stored)
        for untied, tied in matches.items():
            if sighting := sightings.pop(untied, None):
                sightings.setdefault(tied.id, replace(sighting, finding=tied, is_repeat=True))
        return matches

    def _match_reread(self, sightings: dict[str, _Sighting]) -> None:
        """A report that quotes no code gets other ids when it is read again after a change."""
        unknown = [k for k, one in sightings.items() if one.is_reread and k not in self.stored]
        alike = by_file(self.stored.values() if unknown else ())
        for key in unknown:
            for finding in (known := alike.get(file_of(sightings[key].finding), ())):
                if self.last_seen[finding.id].source == sightings[key].source:
                    sightings.setdefault(
                        finding.id, replace(sightings[key], is_repeat=True, finding=finding)
                    )
            if known:
                del sightings[key]

    def _record(self, sighting: _Sighting) -> None:
        at, source, is_dated, is_repeat, is_reread, finding = astuple(sighting)
        key, last = finding.id, self.last_seen.get(finding.id)
        is_open = last is not None and last.gone_at is None
        if is_dated and self._is_outdated(sighting, is_open):
            return
        if last and not is_open and (is_reread or not self._is_back(at, last, finding)):
            return
        self.seen.add(key)
        if last and is_open and at < last.seen_at:
            return
        if last and finding.repository is None and self.findings[key].repository:
            finding = replace(finding, repository=self.findings[key].repository)
        if self._resolver.is_untracked(finding) and (not last or self.findings[key].is_untracked):
            finding = replace(finding, is_untracked=True)
        self.findings[key] = finding
        if last and is_open and (at == last.seen_at or (is_repeat and not is_dated)):
            self.last_seen[key] = LastSeen(source, last.seen_at)
        else:
            self.last_seen[key] = LastSeen(source, at)
            self.confirmed[key] = at

    def _is_back(self, at: float, last: LastSeen, finding: Finding) -> bool:
        """Whether a resolved finding is back, or was only missed by another shard of this scan."""
        gone_at = last.gone_at or 0
        is_shard = at > last.seen_at and at >= gone_at - SHARD_SECONDS
        return at >= gone_at or (is_shard and self._resolver.presence(finding) is not Presence.GONE)

    def _is_outdated(self, sighting: _Sighting, is_open: bool) -> bool:
        """Whether a clearly newer scan looked for the finding and did not find it."""
        finding, later = sighting.finding, sighting.at + SHARD_SECONDS
        for scan in self._scans.get(finding.scope, ()):
            if self._time(scan) <= later:
                break
            if scan.coverage.at and not self._resolver.why_open(scan, finding, sighting.source):
                return True
        return not is_open and any(
            (scan.coverage.at or 0) > later
            and not self._resolver.why_open(scan, finding, sighting.source)
            for scan in self._earlier.get(finding.scope, ())
        )

    def _resolve_absent(self) -> None:
        for finding in self.open():
            if finding.id in self.seen:
                continue
            last = self.last_seen[finding.id]
            for scan in self._scans.get(finding.scope, ()):
                at = self._time(scan)
                # Some scanners count whole seconds, so a rewritten report may bear the same time.
                is_newer = at > last.seen_at or (at, scan.source) == (last.seen_at, last.source)
                if not is_newer:
                    continue
                if reason := self._resolver.why_open(scan, finding, last.source):
                    self.not_seen.setdefault(finding.id, reason)
                    continue
                self.last_seen[finding.id] = replace(last, gone_at=at)
                self.gone[finding.id] = scan
                self.not_seen.pop(finding.id, None)
                break

    def _time(self, scan: StoredScan) -> float:
        return self._now if scan.coverage.at is None else scan.coverage.at

    def _order(self, scan: StoredScan) -> tuple[float, str, str]:
        return self._time(scan), scan.source, scan.digest


def _slot(scan: StoredScan) -> str:
    """An upload has no path, so only its own rereading replaces it."""
    return scan.source or scan.coverage.stamp


def _merged(new: _Sighting, known: _Sighting) -> _Sighting:
    """One scan may be saved in two forms, of which only one names the fixed versions."""
    kept, other = (new, known) if _takes_precedence(new, known) else (known, new)
    fuller = other.finding.package
    if fuller and kept.finding.package == replace(fuller, fixed_versions=()):
        return replace(kept, finding=replace(kept.finding, package=fuller))
    return kept


def _takes_precedence(one: _Sighting, other: _Sighting) -> bool:
    if (one.at, one.source) != (other.at, other.source):
        return (one.at, one.source) > (other.at, other.source)
    return repr(one.finding) > repr(other.finding)
