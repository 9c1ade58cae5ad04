"""The only code that writes to a user's repository."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from msgspec import Struct

from codefix.git.mirror import Base, Mirror
from codefix.publishing import text
from codefix.publishing.branches import Branches, BranchTakenError, Commit
from codefix.publishing.grouping import Footprint, entangled
from codefix.publishing.text import Entry
from cypherfix_core.home import Home
from cypherfix_core.records.changes import Change
from cypherfix_core.records.forges import Forge

if TYPE_CHECKING:
    from codefix.publishing.pull_requests import PullRequests

MAX_OPEN_PULL_REQUESTS = 10


class Published(Struct, frozen=True):
    pr_url: str | None
    note: str = ""


class Withheld(Struct, frozen=True):
    """Nothing went wrong, but a person must act first."""

    reason: str


class Publisher:
    """Serves one campaign, one call at a time."""

    def __init__(self, home: Home, forge: Forge) -> None:
        self._home = home
        self._forge = forge
        self._branches: dict[Base, Branches] = {}
        self._pull_requests: dict[str, PullRequests] = {}

    def group(
        self, base: Base, changes: Sequence[Change], published_on: Mapping[str, str]
    ) -> list[list[Footprint]]:
        """Sorts changes into those that must share a branch."""
        branches = self._branches_of(base)
        footprints = []
        for change in changes:
            branch = published_on.get(change.remediation_id)
            branch = branch if branch in branches.heads else None
            footprints.append(
                Footprint(change.remediation_id, branches.spans(change) or (), branch)
            )
        return entangled(footprints)

    def publish(self, base: Base, branch: str, entries: Sequence[Entry]) -> Published | Withheld:
        slug = base.repository.slug
        pulls = self._pull_requests_of(slug, base.repository.branch_prefix) if slug else None
        if pulls and len(pulls.open_branches - {branch}) >= MAX_OPEN_PULL_REQUESTS:
            return Withheld(
                f"{MAX_OPEN_PULL_REQUESTS} pull requests are open on {slug}; merge or close some,"
                " and the next run publishes this"
            )
        commits = [Commit(text.commit_message(entry), entry.change.patch) for entry in entries]
        try:
            self._branches_of(base).push(branch, commits)
        except BranchTakenError as error:
            return Withheld(str(error))
        if pulls is None:
            return Published(None, "set GITHUB_TOKEN to get a pull request" if slug else "")
        draft = any(entry.change.is_draft for entry in entries)
        title, body = text.title(entries), text.body(entries)
        return Published(pulls.submit(branch, base.branch, title, body, draft=draft))

    def _branches_of(self, base: Base) -> Branches:
        if base not in self._branches:
            mirror = Mirror(self._home.publisher_mirrors, base.repository)
            mirror.ensure(base.commit, self._forge, Mirror(self._home.mirrors, base.repository))
            self._branches[base] = Branches(mirror, base, self._forge)
        return self._branches[base]

    def _pull_requests_of(self, slug: str, prefix: str) -> "PullRequests | None":
        if self._forge.token and slug not in self._pull_requests:
            from codefix.publishing.pull_requests import PullRequests  # PyGithub is slow to import

            self._pull_requests[slug] = PullRequests(
                self._forge.api_url, self._forge.token, slug, prefix
            )
        return self._pull_requests.get(slug)
