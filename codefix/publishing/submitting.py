"""Pushes one branch and opens or updates its pull request, with retries."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from codefix.git.base import Base
from codefix.git.code_owners import read_code_owners
from codefix.git.mirror import Mirror
from codefix.publishing import tracking
from codefix.publishing.api import Api
from codefix.publishing.comments import Comments
from codefix.publishing.interface import NotPublished, Published
from codefix.publishing.pace import RateLimiter
from codefix.publishing.pull_requests import Pull, PullRequests
from codefix.publishing.text import BranchChange, Wording
from codefix.session.jobs import CompetingPullRequest
from cypherfix_core.github.transport import LimitedError, RefusedError, UnansweredError
from cypherfix_core.home import Home
from cypherfix_core.records.campaigns import Tracked
from cypherfix_core.records.forges import Forge, PullStatus
from cypherfix_core.records.repositories import Repository
from cypherfix_core.store import Store

RETRY_SECONDS = (1, 4, 15)
LONGEST_PAUSE_FOR_READING = 300

Push = Callable[[Wording], None]


class PullRequestSubmitter:
    def __init__(self, home: Home, forge: Forge, repository: Repository, pace: RateLimiter) -> None:
        """All of a campaign's submitters share `pace`, since one that waits holds up the others."""
        self._forge = forge
        self._mirror = Mirror(home.mirrors, repository)
        self._policy = repository.pull_policy
        self._store = Store(home, repository.project_id)
        self._publisher_mirror = Mirror(home.publisher_mirrors, repository)
        self._pace = pace
        api = Api(forge, str(repository.slug), self._pace)
        self._pulls = PullRequests(api, repository.branch_prefix)
        self._comments = Comments(api)

    def submit(
        self, base: Base, branch: str, entries: Sequence[BranchChange], push: Push
    ) -> Published | NotPublished:
        """Each try reads before it writes, so it is safe after a lost reply or a crash."""
        delays = iter(RETRY_SECONDS)
        while True:
            self._pace.wait_to_write()
            try:
                return self._try(base, branch, entries, push)
            except LimitedError:
                continue
            except UnansweredError:
                if (delay := next(delays, None)) is None:
                    raise
                self._pace.pause(delay)

    def competitors(self, base: Base) -> list[CompetingPullRequest]:
        """Lists others' pull requests. Sessions wait for this, so a long pause is an error."""
        while self._pace.wait_to_read(LONGEST_PAUSE_FOR_READING):
            with suppress(LimitedError):
                return list(map(_competitor, self._pulls.others(base.branch)))
        raise RefusedError(f"{base.repository.slug}: the forge asked for a long pause")

    def _try(
        self, base: Base, branch: str, entries: Sequence[BranchChange], push: Push
    ) -> Published | NotPublished:
        are_open = self._pulls.open()
        pull = are_open.get(branch)
        if pull is None and len(are_open) >= self._policy.max_open:
            return NotPublished(
                f"{base.repository.slug} has {len(are_open)} of our pull requests open;"
                " once one is merged or closed, `cypherfix sync` publishes this",
                waits=True,
            )
        members = self._store.remediations.get([entry.remediation.id for entry in entries])
        if withheld := self._closed_meanwhile(members, list(are_open.values()), branch):
            return withheld
        # One that an earlier try opened is finished as it is, or the store would never learn of it.
        is_new = pull is None or all(tracked.pr_url != pull.html_url for tracked in members)
        if not (pull and is_new) and self._has_moved(base):
            return NotPublished(
                f"{base.branch} moved during a wait for the forge;"
                " `cypherfix sync` checks this on the new base and publishes it",
                waits=True,
                base_has_moved=True,
            )

        is_private = self._pulls.is_private()
        is_detailed = self._policy.public_details or is_private
        push(wording := Wording(self._policy.title, is_detailed, is_private))
        words = base.branch, wording.title(entries), wording.body(entries)
        draft = any(entry.change.is_draft for entry in entries)
        pull = pull or self._pulls.create(branch, *words, draft=draft)
        title = self._pulls.update(pull, *words, draft=draft)
        # Once it is open, its labels and reviewers are for people to change.
        labels, named = (self._policy.labels, self._policy.reviewers) if is_new else ((), ())
        known = {one.remediation.id for one in members if one.pr_url == pull.html_url}
        owners = self._owners(base, [one for one in entries if one.remediation.id not in known])
        reviewers = list({name.lower(): name for name in (*named, *owners)}.values())
        notes = self._pulls.add_labels_and_reviewers(pull, labels, reviewers)
        notes += [] if is_new else self._reply(pull, entries, wording)
        return Published(pull.html_url, "; ".join(notes), title)

    def _owners(self, base: Base, entries: Sequence[BranchChange]) -> Sequence[str]:
        if not (self._policy.code_owners and entries):
            return ()
        code_owners = read_code_owners(self._publisher_mirror, base, self._forge)
        return code_owners.of(path for entry in entries for path in entry.change.paths)

    def _reply(self, pull: Pull, entries: Sequence[BranchChange], wording: Wording) -> list[str]:
        """Says once what each revision changed. Returns a note if the forge refuses."""
        try:
            for change in (entry.change for entry in entries):
                if revision := change.further_revision:
                    words = wording.reply(change, revision)
                    self._comments.post_once(pull.number, f"revision/{revision.id}", words)
        except RefusedError as error:
            return [f"could not reply on the pull request: {error}"]
        return []

    def _has_moved(self, base: Base) -> bool:
        """Without a wait, it was fetched just before the change was checked."""
        return self._pace.has_waited and self._mirror.update(self._forge, base) != base

    def _closed_meanwhile(
        self, members: Sequence[Tracked], are_open: Sequence[Pull], branch: str
    ) -> NotPublished | None:
        """A person may have closed or merged a member's pull request, be it only a moment ago."""
        latest = self._pulls.latest(members, are_open, branch)
        news = [
            (tracked, pull)
            for tracked in members
            if (pull := latest.get(tracked.remediation.id)) and tracking.is_news(tracked, pull)
        ]
        for tracked, pull in news:
            if pull.status is PullStatus.CLOSED:
                tracking.note_pull(self._store, tracked, pull, tracked.ci_status, None)
        unwanted = [
            tracked
            for tracked in self._store.remediations.get([one.remediation.id for one in members])
            if tracked.pr_status is PullStatus.CLOSED and tracked.status.is_closed
        ]
        if unwanted and len(unwanted) == len(members):
            return NotPublished(unwanted[0].notes)
        if unwanted:
            return NotPublished(
                f"it shares {branch} with a change whose pull request was closed;"
                " `cypherfix sync` publishes it without that",
                waits=True,
            )
        # The branch would hold the merged change again, and so conflict with the new base.
        if merged := [pull for _, pull in news if pull.status is PullStatus.MERGED]:
            return NotPublished(
                f"{merged[0].html_url} was merged meanwhile;"
                " `cypherfix sync` publishes the rest on the new base",
                waits=True,
            )
        return None


def _competitor(pull: Pull) -> CompetingPullRequest:
    return CompetingPullRequest(
        pull.html_url, pull.head.sha, f"{pull.head.ref} {pull.title} {pull.body}".lower()
    )
