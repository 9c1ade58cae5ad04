"""Finds out and records whether a published change was merged or closed."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Concatenate, ParamSpec

from codefix.git.command import GitError, git
from codefix.publishing.text import TRAILER
from cypherfix_core.events import RULINGS, Ruled
from cypherfix_core.records.campaigns import WAS_MERGED, Stage, Status, Tracked
from cypherfix_core.records.changes import Change
from cypherfix_core.records.forges import CiStatus, PullStatus
from cypherfix_core.store import Store

if TYPE_CHECKING:
    from codefix.publishing.pull_requests import Pull

_DOER = "the repository"

P = ParamSpec("P")


def record(
    store: Store,
    seen: Tracked,
    note: Callable[Concatenate[Store, Tracked, P], None],
    *more: P.args,
    **named: P.kwargs,
) -> bool:
    """Makes a note, unless a campaign or a person changed the remediation while we were asking."""
    with store.transaction():
        if seen.campaign_id or store.remediations.get([seen.remediation.id]) != [seen]:
            return False
        note(store, seen, *more, **named)
    return True


def is_news(tracked: Tracked, pull: "Pull") -> bool:
    """Whether to record this state. Each is recorded once, so a person can overrule it."""
    if tracked.pr_url == pull.html_url:
        return tracked.pr_status is not pull.status
    if pull.status is PullStatus.MERGED:
        # One from before we saw the finding has not fixed it. Forges count whole seconds.
        return pull.created_at >= tracked.created_at.replace(microsecond=0)
    # An open one is recorded by whoever publishes to it.
    return pull.status is PullStatus.CLOSED and not pull.was_withdrawn


def note_pull(
    store: Store, tracked: Tracked, pull: "Pull", ci: CiStatus, change: Change | None
) -> None:
    key, url = tracked.remediation.id, pull.html_url
    with store.transaction():
        branch = None if pull.status.has_ended else pull.head.ref
        store.remediations.set_pull(key, branch=branch, url=url, status=pull.status, ci=ci)
        if pull.status is PullStatus.MERGED:
            _merged(store, tracked, url, change, pull.merged_at)
        elif pull.status is PullStatus.CLOSED and pull.was_withdrawn:
            store.changes.discard(key)
            _rule(store, tracked, Status.RESOLVED, f"fixed another way, so {url} was closed")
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


def note_outdated(store: Store, tracked: Tracked) -> None:
    """Publishing an accepted change makes it again on the base as it is now."""
    with store.transaction():
        store.changes.advance(tracked.remediation.id, Stage.ACCEPTED)
        reason = f"the base has moved under {tracked.pr_url or tracked.branch}, so it is made again"
        _rule(store, tracked, tracked.open_status, reason)


def note_left_out(store: Store, tracked: Tracked) -> None:
    """Detaches a remediation from a pull request that was rebuilt without it."""
    key = tracked.remediation.id
    with store.transaction():
        store.remediations.set_pull(key)
        if (staged := store.changes.all().get(key)) and staged.stage is Stage.PUBLISHED:
            store.changes.discard(key)
        if tracked.status is Status.PR_CREATED:
            _rule(store, tracked, Status.PENDING, f"no longer part of {tracked.pr_url}")


def _merged(
    store: Store, tracked: Tracked, where: str, change: Change | None, at: datetime | None = None
) -> None:
    store.changes.discard(tracked.remediation.id)
    if change and change.left_open:
        reason = f"{where} was merged, and left {len(change.left_open)} of its findings open"
        _rule(store, tracked, Status.PENDING, reason)
    else:
        _rule(store, tracked, Status.RESOLVED, where + WAS_MERGED, at)


def _rule(
    store: Store, tracked: Tracked, status: Status, reason: str, at: datetime | None = None
) -> None:
    is_closed = tracked.status.is_closed and not tracked.is_set_aside
    if is_closed and tracked.pr_status is not PullStatus.CLOSED:
        return  # a person closed it, and their reason stands
    store.remediations.set_status(tracked.remediation.id, status, reason, at=at)
    store.events.append(RULINGS, Ruled(tracked.remediation.id, status, reason, _DOER))


def merged(mirror: Path, tip: str, changes: Sequence[Change]) -> Iterator[Change]:
    """Finds them by their commit's trailer, or by their lines, since a squash may drop that."""
    if not (overtaken := [change for change in changes if change.base_commit != tip]):
        return
    with tempfile.TemporaryDirectory(dir=mirror) as scratch:
        env = {"GIT_INDEX_FILE": str(Path(scratch, "index"))}
        git(mirror, "read-tree", tip, env=env)

        def applies(change: Change, *how: str) -> bool:
            try:
                git(mirror, "apply", "--cached", "--check", *how, stdin=change.patch, env=env)
            except GitError:
                return False
            return True

        since = {
            base: git(mirror, "log", "--ignore-missing", "--format=%B", tip, f"^{base}")
            for base in {change.base_commit for change in overtaken}
        }
        for change in overtaken:
            is_named = f"{TRAILER}{change.remediation_id}\n".encode() in since[change.base_commit]
            if is_named or (applies(change, "--reverse") and not applies(change)):
                yield change
