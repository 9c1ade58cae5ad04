"""Stores what a triage read, and follows the remediations from one run to the next."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from functools import cache

from msgspec import Struct
from msgspec.structs import replace

from cypherfix.service.context import Context
from cypherfix.service.triaging import uploads
from cypherfix.service.triaging.ranking import groups_of, store_ranking, unstored
from cypherfix_core.events import StopAsked
from cypherfix_core.records.campaigns import Stage, Status, Tracked
from cypherfix_core.records.findings import Finding, Kind
from cypherfix_core.records.scans import NotSeen, StoredScan
from cypherfix_core.reports.interface import Report
from triage.history.coverage import declared_whole, on_base
from triage.history.dismissals import GREW, grown
from triage.history.findings import FindingHistory
from triage.history.lineage import Lineage
from triage.history.secrets import REPLACED, earlier_ids, replaced_secrets


class BacklogChanges(Struct, frozen=True):
    """Ids of remediations. Each that the reports contain is new, reopened or unchanged."""

    new: tuple[str, ...] = ()
    reopened: tuple[str, ...] = ()
    gone: tuple[str, ...] = ()
    unchanged: tuple[str, ...] = ()


class OtherBranches(Struct, frozen=True):
    """What the reports found on other branches than the base. It is ranked, but not stored."""

    findings: Sequence[Finding] = ()
    remediations: Sequence[Tracked] = ()


class Recorded(Struct, frozen=True):
    reports: list[Report]  # without what they say of other branches
    remediations: list[Tracked]  # those that the reports contain, the most urgent first
    changes: BacklogChanges
    not_seen: tuple[NotSeen, ...]
    other_branches: OtherBranches
    set_aside: int  # how many of the reports' findings standing rules took


def record(
    context: Context,
    reports: Sequence[Report],
    prepare: Callable[[list[Finding]], list[Finding]] = list,
    *,
    complete: bool = False,
) -> Recorded:
    """Ranks the reports' findings with the stored ones, so that each adds to the others' evidence.

    `prepare` is given every open finding, and returns each as it is to be stored and ranked.
    With `complete`, the user says that the scans left nothing out.
    """
    store = context.store
    bases = {name: base.branch for name, base in context.bases.items()}
    parts = [on_base(report, bases) for report in reports]
    reports = kept = [report for report, _ in parts]
    off_base = [finding for _, findings in parts for finding in findings]
    if complete:
        reports = declared_whole(reports)
    with store.transaction():
        history, findings = _store_findings(context, reports, prepare)
        lineage = store_ranking(store, findings, history.renamed, history.gone)
        returned = lineage.returned(history.confirmed)
        _reopen(context, returned)
        replaced = replaced_secrets(lineage, history, findings)
        store.remediations.end_dismissals(replaced, REPLACED)
        larger = grown(lineage, history)
        store.remediations.end_dismissals(larger, GREW)
        _resolve(context, lineage.gone, history)
        reported = store.remediations.track(
            {
                key: one
                for key, one in lineage.after.items()
                if history.seen.intersection(one.finding_ids)
            }
        )
    changes = _changes(reported, lineage, returned | replaced | larger)
    others = _rank_off_base(context, prepare(off_base)) if off_base else OtherBranches()
    taken = {key for one in lineage.after.values() for key in one.findings_set_aside}
    not_seen = _not_seen(history, lineage)
    return Recorded(kept, reported, changes, not_seen, others, len(taken & history.seen))


def _store_findings(
    context: Context, reports: Sequence[Report], prepare: Callable[[list[Finding]], list[Finding]]
) -> tuple[FindingHistory, list[Finding]]:
    store = context.store
    stored, last_seen = store.findings.with_last_seen()
    scopes = {coverage.scope for report in reports for coverage in report.coverage}
    earlier = store.scans.of(scopes)
    history = FindingHistory(stored, last_seen, context.trees, time.time())
    history.add(link_to_stored(context, reports, stored), earlier)
    findings = prepare(history.open())

    changed = {one.id: one for one in findings if one != stored.get(one.id)}
    moved = {key: one for key, one in history.last_seen.items() if one != last_seen.get(key)}
    store.findings.forget(history.renamed)
    store.findings.add((changed.pop(key), moved.pop(key)) for key in sorted(moved.keys() - stored))
    store.findings.rewrite(changed.values())
    store.findings.update_last_seen(moved)
    remembered = {scope: history.to_remember(scope) for scope in scopes}
    store.scans.save({key: its for key, its in remembered.items() if its != earlier.get(key)})
    return history, findings


def _resolve(context: Context, gone: Sequence[Tracked], history: FindingHistory) -> None:
    """Stops their sessions. A checked change is kept, and needs a new review if they return."""
    store, by_note = context.store, defaultdict(list)
    waiting = store.changes.all() if gone else {}
    for tracked in gone:
        key = tracked.remediation.id
        shown = (history.gone.get(one) for one in tracked.remediation.finding_ids)
        scan = next(filter(None, shown))
        by_note[_note(scan, uploads.by_name(context, scan.name))].append(key)
        if key in waiting and waiting[key].stage is Stage.ACCEPTED:
            store.changes.advance(key, Stage.AWAITING_REVIEW)
        if tracked.campaign_id:
            store.events.append(tracked.campaign_id, StopAsked(key, context.who))
    for note, ids in by_note.items():
        store.remediations.resolve(ids, note)


def _reopen(context: Context, ids: set[str]) -> None:
    store = context.store
    store.remediations.reopen(ids)
    kept = store.changes.all() if ids else {}
    for tracked in store.remediations.get(ids & kept.keys()):
        key = tracked.remediation.id
        if tracked.status is Status.PENDING and kept[key].stage is Stage.AWAITING_REVIEW:
            store.remediations.set_status(key, Status.CODE_REVIEW, tracked.notes)


def _rank_off_base(context: Context, findings: Sequence[Finding]) -> OtherBranches:
    """A pull request's gate must fail on these, unless they were dismissed in the backlog."""
    groups = groups_of(context.store, findings)
    stored = (one for one in context.store.remediations.get(groups.ids) if not one.is_set_aside)
    dismissed = {one.remediation.id for one in stored if one.status is Status.DISMISSED}
    notes = "found on another branch than the base"
    return OtherBranches(findings, unstored(groups, notes, dismissed))


def _note(scan: StoredScan, report: str) -> str:
    at = scan.coverage.at
    day = datetime.fromtimestamp(at, UTC) if at else datetime.now(UTC)
    return f"no longer found by {scan.coverage.scope} ({report}, {day:%Y-%m-%d})"


def _not_seen(history: FindingHistory, lineage: Lineage) -> tuple[NotSeen, ...]:
    """The commonest reason first."""
    holders = defaultdict(list)
    for remediation in lineage.after.values():
        for reason in set(map(history.not_seen.get, remediation.finding_ids)):
            holders[reason].append(remediation.id)
    counts = sorted(Counter(history.not_seen.values()).items(), key=lambda one: (-one[1], one[0]))
    return tuple(NotSeen(reason, count, tuple(holders[reason])) for reason, count in counts)


def _changes(reported: Sequence[Tracked], lineage: Lineage, returned: set[str]) -> BacklogChanges:
    ids, new = [tracked.remediation.id for tracked in reported], lineage.new
    # One that was dismissed before it went is dismissed again, which is no news.
    reopened = returned & {one.remediation.id for one in reported if not one.status.is_closed}
    return BacklogChanges(
        new=tuple(key for key in ids if key in new),
        reopened=tuple(key for key in ids if key in reopened),
        gone=tuple(tracked.remediation.id for tracked in lineage.gone),
        unchanged=tuple(key for key in ids if key not in new and key not in reopened),
    )


def link_to_stored(
    context: Context, reports: Sequence[Report], stored: Mapping[str, Finding]
) -> list[Report]:
    """Gives reported findings their earlier ids, and keyed hashes of their secrets."""
    vault = context.keyring.vault
    ids = earlier_ids([one for report in reports for one in report.findings], stored)

    @cache
    def remediation_ids() -> dict[str, str]:
        remediations = (tracked.remediation for tracked in context.store.remediations.all())
        return {finding: one.id for one in remediations for finding in one.finding_ids}

    def identified(finding: Finding, hashed: str | None) -> Finding:
        if hashed:
            # The first part shows whether two were made the same way, with the same key.
            method = vault.digest(hashed.partition(":")[0])[:8]
            digest = vault.digest(f"{context.project.id} {hashed}")
            finding = replace(finding, secret_digest=f"{method}:{digest}")
        if finding.id in ids:
            finding = replace(finding, id=ids[finding.id], reported_id=finding.id)
        if finding.kind is Kind.SECRET and (old := stored.get(finding.id)):
            # A secret's remediation, too, is known by the masked line.
            is_remasked = not old.secret_digest and _code(old) != _code(finding)
            kept = old.remediation_id or (remediation_ids().get(old.id, "") if is_remasked else "")
            finding = replace(finding, remediation_id=kept)
        return finding

    return [
        replace(
            one, findings=tuple(identified(f, one.secret_hashes.get(f.id)) for f in one.findings)
        )
        for one in reports
    ]


def _code(finding: Finding) -> str:
    return finding.location.code if finding.location else ""
