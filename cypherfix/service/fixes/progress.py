"""What has become of a campaign's remediations since their fixes ended."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from enum import StrEnum

from msgspec import Struct

from cypherfix.service.context import Context
from cypherfix.service.remediations.selection import Selection, select
from cypherfix_core.records.campaigns import WAS_MERGED, Stage, Status, Tracked
from cypherfix_core.records.filters import Filter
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


_TAKEN_UP = (
    FixState.IN_PULL_REQUEST,
    FixState.ON_BRANCH,
    FixState.ACCEPTED,
    FixState.AWAITING_REVIEW,
    FixState.IN_PROGRESS,
)


class Progress(Struct, frozen=True, rename="camel"):
    state: FixState
    note: str = ""  # why, unless it only repeats how the last fix ended
    branch: str | None = None
    pr_url: str | None = None


def progress(context: Context, ids: Collection[str]) -> dict[str, Progress]:
    """By remediation, as of the last sync."""
    stages, known = _stages(context), dict.fromkeys(ids, Progress(FixState.REMOVED))
    for tracked in context.store.remediations.get(ids):
        key, fix = tracked.remediation.id, tracked.last_fix
        note = "" if fix and fix.reason == tracked.notes else tracked.notes
        known[key] = Progress(
            _state(tracked, stages.get(key)), note, tracked.branch, tracked.pr_url
        )
    return known


def taken_up(context: Context, among: Sequence[Tracked]) -> dict[str, FixState]:
    """Those that have a fix on its way to being merged, or are getting one."""
    stages = _stages(context)
    states = {one.remediation.id: _state(one, stages.get(one.remediation.id)) for one in among}
    return {key: state for key, state in states.items() if state in _TAKEN_UP}


def select_unfixed(
    context: Context, wanted: Filter, among: Sequence[Tracked] | None, *, top: int | None
) -> Selection:
    """As `select`, without those that are taken up."""
    among = context.store.remediations.all() if among is None else among
    taken = taken_up(context, among)
    rest = [one for one in among if one.remediation.id not in taken]
    found = select(context, wanted, rest, top=top)
    already = Counter(f"already {state.label}" for state in taken.values())
    return Selection(found.chosen, found.left_out + already)


def tally(states: Iterable[FixState]) -> str:
    counts = Counter(states)
    return ", ".join(f"{counts[state]} {state.label}" for state in FixState if counts[state])


def _stages(context: Context) -> dict[str, Stage]:
    waiting = Stage.AWAITING_REVIEW, Stage.ACCEPTED
    return {key: stage for stage in waiting for key in context.store.changes.ids(stage)}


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
