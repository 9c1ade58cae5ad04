"""Keeps published changes current: closes what the base supersedes, requeues what it outdates."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from codefix.git.base import Base
from codefix.git.checkout import check_out
from codefix.git.mirror import Mirror
from codefix.publishing import tracking
from codefix.publishing.api import Api
from codefix.publishing.closing import close_superseded
from codefix.publishing.comments import Comments
from codefix.publishing.outdated import outdated_branches, overtaken
from codefix.publishing.pace import RateLimiter
from codefix.publishing.pull_requests import Pull
from codefix.publishing.superseded import is_superseded
from cypherfix.service.context import Context
from cypherfix.service.setup.repositories import fetch
from cypherfix_core.github.transport import LimitedError
from cypherfix_core.records.campaigns import Stage, Staged, Tracked
from cypherfix_core.records.findings import fingerprint
from cypherfix_core.records.repositories import Repository

_GIVEN_UP = (
    "The base branch has moved, and CypherFix could not make this again on it, so its checks no"
    " longer hold. It will not try again by itself. `cypherfix show {0}` says why, and"
    " `cypherfix fix {0}` starts over."
)


class BaseFollower:
    def __init__(self, context: Context) -> None:
        self.closed: list[Pull] = []
        self.outdated: list[str] = []  # the remediations whose changes are to be made again
        self._context = context
        self._store = context.store
        self._forge = context.settings.forge

    def follow(self, repository: Repository, are_open: Sequence[Pull]) -> None:
        """`are_open` are our pull requests there, whose merges have been recorded just now."""
        if not (published := self._published(repository)) and not are_open:
            return
        prefix = self._context.preferences.branch_prefix
        base = fetch(self._context, replace(repository, branch_prefix=prefix))
        moved = overtaken(self._context.home, base, published)
        current = {one.change.remediation_id for one in published if one not in moved}
        in_doubt = [
            (pull, members)
            for pull in are_open
            if current.isdisjoint(pull.remediation_ids(prefix))
            and (members := self._members(base, pull))
        ]
        try:
            with suppress(LimitedError):  # the summary's `wait` tells of it
                self._settle(base, in_doubt)
        finally:
            self._requeue(base, moved)

    def _published(self, repository: Repository) -> list[Staged]:
        staged = self._store.changes.of(repository.name).values()
        return [one for one in staged if one.stage is Stage.PUBLISHED]

    def _members(self, base: Base, pull: Pull) -> list[Tracked]:
        """None unless we know all that it holds, and no person or campaign has taken it over."""
        keys = pull.remediation_ids(base.repository.branch_prefix)
        members = [
            one
            for one in self._store.remediations.get(keys)
            if one.pr_url == pull.html_url and not one.campaign_id
        ]
        is_as_we_left_it = pull.base.ref == base.branch and not pull.was_withdrawn
        return members if is_as_we_left_it and len(members) == len(keys) else []

    def _settle(self, base: Base, pulls: Sequence[tuple[Pull, list[Tracked]]]) -> None:
        """Closes those whose every change is superseded, and warns on those that were given up."""
        if not pulls:
            return
        home, store = self._context.home, self._store
        api = Api(self._forge, str(base.repository.slug), RateLimiter(home, self._forge))
        changes = {key: one.change for key, one in store.changes.of(base.repository.name).items()}
        mirror = Mirror(home.mirrors, base.repository)
        with check_out(mirror, base.commit, self._context.work) as tree:
            for pull, members in pulls:
                keys = [one.remediation.id for one in members]
                if all(
                    is_superseded(one, changes.get(key), base, tree, store.findings)
                    for key, one in zip(keys, members, strict=True)
                ):
                    self._close(base, api, pull, members)
                elif changes.keys().isdisjoint(keys) and all(map(_has_failed, members)):
                    once = f"outdated/{fingerprint(pull.body or '')}"
                    Comments(api).post_once(pull.number, once, _GIVEN_UP.format(keys[0]))

    def _close(self, base: Base, api: Api, pull: Pull, members: Sequence[Tracked]) -> None:
        if closed := close_superseded(self._context.home, self._forge, base, api, pull):
            self.closed.append(closed)
            for one in members:
                tracking.record(self._store, one, tracking.note_pull, closed, one.ci_status, None)

    def _requeue(self, base: Base, moved: Sequence[Staged]) -> None:
        """A branch is rebuilt as a whole, so all its changes go back to be published."""
        branches = outdated_branches(self._context.home, self._forge, base, moved)
        on_them = (one for one in self._published(base.repository) if one.branch in branches)
        for one in self._store.remediations.get([one.change.remediation_id for one in on_them]):
            if not one.status.is_closed and tracking.record(
                self._store, one, tracking.note_outdated
            ):
                self.outdated.append(one.remediation.id)


def _has_failed(tracked: Tracked) -> bool:
    """Whether its last fix published nothing."""
    return tracked.last_fix is not None and tracked.last_fix.branch is None
