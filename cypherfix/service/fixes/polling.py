"""Asks a project's repositories what became of the changes that were published there."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from codefix.git.mirror import Mirror
from codefix.publishing import tracking
from codefix.publishing.pace import RateLimiter
from cypherfix.service.context import Context
from cypherfix.service.setup.repositories import fetch
from cypherfix_core.errors import CypherFixError
from cypherfix_core.records.campaigns import Stage, Staged, Tracked
from cypherfix_core.records.forges import PullStatus
from cypherfix_core.records.repositories import Repository

if TYPE_CHECKING:
    from codefix.publishing.pull_requests import Pull


class Poller:
    """Asks each repository once."""

    def __init__(self, context: Context, *, with_ci: bool) -> None:
        self.problems: dict[str, str] = {}
        self._context = context
        self._store = context.store
        self._with_ci = with_ci
        self._staged = context.store.changes.all()
        self._open: dict[str, set[str] | None] = {}  # our open branches; None without a forge
        self._pulls: dict[str, list[Pull]] = {}  # our open ones
        self._outage = ""  # why the forge did not answer

    def is_outstanding(self, tracked: Tracked) -> bool:
        staged = self._staged.get(tracked.remediation.id)
        is_published = tracked.pr_status in (PullStatus.OPEN, PullStatus.CLOSED)  # it may reopen
        return is_published or bool(staged and staged.stage is not Stage.AWAITING_REVIEW)

    def poll(self, remediations: Sequence[Tracked]) -> None:
        by_name = defaultdict(list)
        for tracked in remediations:
            by_name[tracked.remediation.repository].append(tracked)
        for name, repository in self._context.store.repositories.all().items():
            try:
                if name in by_name:
                    self._poll_repository(repository, by_name[name])
            except CypherFixError as error:
                self.problems[name] = str(error)

    def follow_bases(self) -> tuple[list[str], list[str]]:
        """After `poll`. Gives the pull requests that it closed, and the remediations to redo."""
        if not self._open:
            return [], []
        from cypherfix.service.fixes.moving_base import BaseFollower  # slow to import

        follower = BaseFollower(self._context)
        for name, repository in self._context.store.repositories.all().items():
            try:
                if name in self._open:
                    follower.follow(repository, self._pulls.get(name, ()))
            except CypherFixError as error:
                self.problems[name] = str(error)
            if taken := self._open.get(name):
                taken -= {pull.head.ref for pull in follower.closed}
        return [pull.html_url for pull in follower.closed], follower.outdated

    def reserve_room(self, tracked: Tracked, staged: Staged) -> bool:
        """Whether the repository may have one more pull request open, which is then counted."""
        name = str(tracked.remediation.repository)
        if name not in self._open:
            return False
        if (taken := self._open[name]) is None:
            return True
        shared = staged.change.manifests if staged.change.is_shared_upgrade else None
        branch = staged.branch or tracked.branch or shared or tracked.remediation.id
        if len(taken) < self._context.preferences.pull_policy.max_open:
            taken.add(branch)
        return branch in taken

    def _poll_repository(self, repository: Repository, remediations: Sequence[Tracked]) -> None:
        self._read_branches(repository, [one for one in remediations if not one.pr_url])
        if not (repository.slug and self._context.settings.forge.has_credentials):
            self._open[repository.name] = None
            return
        from cypherfix_core.github.transport import LimitedError, UnansweredError  # slow to import

        if self._outage:  # every repository would take as long to time out
            raise CypherFixError(self._outage)
        try:
            with suppress(LimitedError):  # the summary's `wait` tells of it
                are_open = self._read_pulls(repository.slug, remediations)
                self._open[repository.name] = set(are_open)
                self._pulls[repository.name] = list(are_open.values())
        except UnansweredError as error:
            self._outage = str(error)
            raise

    def _read_branches(self, repository: Repository, remediations: Sequence[Tracked]) -> None:
        out = {one.remediation.id: one for one in remediations if one.branch}
        if changes := [self._staged[key].change for key in out.keys() & self._staged.keys()]:
            tip = fetch(self._context, repository).commit
            mirror = Mirror(self._context.home.mirrors, repository)
            for change in list(tracking.merged(mirror.path, tip, changes)):
                tracking.record(
                    self._store, out[change.remediation_id], tracking.note_merged_branch, change
                )

    def _read_pulls(self, slug: str, remediations: Sequence[Tracked]) -> dict[str, "Pull"]:
        from codefix.publishing.api import Api
        from codefix.publishing.ci import Ci
        from codefix.publishing.pull_requests import PullRequests

        context, forge = self._context, self._context.settings.forge
        api = Api(forge, slug, RateLimiter(context.home, forge))
        pulls, ci = PullRequests(api, context.preferences.branch_prefix), Ci(api)
        are_open = pulls.open()
        by_id = {one.remediation.id: one for one in remediations}
        for key, pull in pulls.latest(remediations, list(are_open.values())).items():
            seen, staged = by_id[key], self._staged.get(key)
            if pull is None:
                tracking.record(self._store, seen, tracking.note_left_out)
                continue
            is_news = tracking.is_news(seen, pull)
            is_live = is_news or (pull.state, pull.html_url) == ("open", seen.pr_url)
            result = ci.of(pull.head.sha) if self._with_ci and is_live else seen.ci_status
            if is_news or result is not seen.ci_status:
                tracking.record(
                    self._store,
                    seen,
                    tracking.note_pull,
                    pull,
                    result,
                    staged.change if staged else None,
                )
        return are_open
