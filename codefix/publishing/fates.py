"""Writes what people did with a published change into its remediation."""

from typing import TYPE_CHECKING

from cypherfix_core.events import RULINGS, Ruled
from cypherfix_core.records.campaigns import Stage, Status, Tracked
from cypherfix_core.records.changes import Change
from cypherfix_core.records.forges import CiStatus, PullStatus
from cypherfix_core.store import Store

if TYPE_CHECKING:
    from codefix.publishing.pulls import Pull

_DOER = "the repository"


def is_news(tracked: Tracked, pull: "Pull") -> bool:
    """An end is acted on once, so that a person who reopens the remediation has the last word."""
    if tracked.pr_url == pull.html_url:
        return tracked.pr_status is not pull.status
    if pull.status is PullStatus.MERGED:
        # One from before we saw the finding has not fixed it. Forges count whole seconds.
        return pull.created_at >= tracked.created_at.replace(microsecond=0)
    return pull.status is PullStatus.CLOSED  # an open one is recorded by whoever publishes to it


def note_pull(
    store: Store, tracked: Tracked, pull: "Pull", ci: CiStatus, change: Change | None
) -> None:
    key, url = tracked.remediation.id, pull.html_url
    with store.transaction():
        branch = None if pull.status.has_ended else pull.head.ref
        store.remediations.set_pull(key, branch=branch, url=url, status=pull.status, ci=ci)
        if pull.status is PullStatus.MERGED:
            _merged(store, tracked, url, change)
        elif pull.status is PullStatus.CLOSED:
            store.changes.discard(key)
            undo = f"`cypherfix dismiss {key} --undo` allows another"
            _rule(store, tracked, Status.DISMISSED, f"{url} was closed unmerged; {undo}")
        elif is_news(tracked, pull):
            _rule(store, tracked, Status.PR_CREATED, f"{url} is open")


def note_merged_branch(store: Store, tracked: Tracked, change: Change) -> None:
    with store.transaction():
        store.remediations.set_pull(tracked.remediation.id)
        _merged(store, tracked, str(tracked.branch), change)


def note_left_out(store: Store, tracked: Tracked) -> None:
    """Its pull request was rebuilt without it, so that one's fate is not its own."""
    key = tracked.remediation.id
    with store.transaction():
        store.remediations.set_pull(key)
        if (staged := store.changes.all().get(key)) and staged.stage is Stage.PUBLISHED:
            store.changes.discard(key)
        if tracked.status is Status.PR_CREATED:
            _rule(store, tracked, Status.PENDING, f"no longer part of {tracked.pr_url}")


def _merged(store: Store, tracked: Tracked, where: str, change: Change | None) -> None:
    store.changes.discard(tracked.remediation.id)
    if change and change.left_open:
        reason = f"{where} was merged, and left {len(change.left_open)} of its findings open"
        _rule(store, tracked, Status.PENDING, reason)
    else:
        _rule(store, tracked, Status.RESOLVED, f"{where} was merged")


def _rule(store: Store, tracked: Tracked, status: Status, reason: str) -> None:
    if tracked.status.is_closed and tracked.pr_status is not PullStatus.CLOSED:
        return  # a person closed it, and their reason stands
    store.remediations.set_status(tracked.remediation.id, status, reason)
    store.events.append(RULINGS, Ruled(tracked.remediation.id, status, reason, _DOER))
