"""What has become of a campaign's remediations since their fixes ended."""

from collections import Counter
from collections.abc import Collection, Iterable
from enum import StrEnum

from msgspec import Struct

from cypherfix.service.context import Context
from cypherfix_core.records.campaigns import WAS_MERGED, Stage, Status, Tracked
from cypherfix_core.records.forges import PullStatus


class FixState(StrEnum):
    """The furthest first."""

    MERGED = "merged"
    MERGED_BUT_OPEN = "merged_but_open"  # it fixed a part, or a later scan found it again
    RESOLVED = "resolved"  # by a scan or a person
    IN_PULL_REQUEST = "in_pull_request"
    ON_BRANCH = "on_branch"
    ACCEPTED = "accepted"
    AWAITING_REVIEW = "awaiting_review"
    IN_PROGRESS = "in_progress"
    OPEN = "open"
    CLOSED_UNMERGED = "closed_unmerged"
    DISMISSED = "dismissed"
    REMOVED = "removed"  # deleted, or regrouped under another id

    @property
    def label(self) -> str:
        return self.replace("_", " ")


class Progress(Struct, frozen=True, rename="camel"):
    state: FixState
    note: str = ""  # why, unless it only repeats how the last fix ended
    branch: str | None = None
    pr_url: str | None = None


def progress(context: Context, ids: Collection[str]) -> dict[str, Progress]:
    """By remediation, as of the last sync."""
    waiting = Stage.AWAITING_REVIEW, Stage.ACCEPTED
    stages = {key: stage for stage in waiting for key in context.store.changes.ids(stage)}
    known = dict.fromkeys(ids, Progress(FixState.REMOVED))
    for tracked in context.store.remediations.get(ids):
        key, fix = tracked.remediation.id, tracked.last_fix
        note = "" if fix and fix.reason == tracked.notes else tracked.notes
        known[key] = Progress(
            _state(tracked, stages.get(key)), note, tracked.branch, tracked.pr_url
        )
    return known


def tally(states: Iterable[FixState]) -> str:
    counts = Counter(states)
    return ", ".join(f"{counts[state]} {state.label}" for state in FixState if counts[state])


def _state(tracked: Tracked, stage: Stage | None) -> FixState:
    is_merged = tracked.pr_status is PullStatus.MERGED or tracked.notes.endswith(WAS_MERGED)
    match tracked.status:
        case Status.RESOLVED:
            return FixState.MERGED if is_merged else FixState.RESOLVED
        case Status.DISMISSED:
            is_closed = tracked.pr_status is PullStatus.CLOSED
            return FixState.CLOSED_UNMERGED if is_closed else FixState.DISMISSED
        case Status.IN_PROGRESS:
            return FixState.IN_PROGRESS
    if stage:
        return FixState(stage)
    if tracked.open_status is Status.PR_CREATED:
        return FixState.IN_PULL_REQUEST
    if tracked.branch:
        return FixState.ON_BRANCH
    return FixState.MERGED_BUT_OPEN if is_merged else FixState.OPEN
