"""Reads, opens and updates one repository's pull requests."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime

from msgspec import Struct

from codefix.publishing.api import PAGE, Api
from codefix.publishing.text import marked_ids
from cypherfix_core.github.transport import RefusedError
from cypherfix_core.records.campaigns import Tracked
from cypherfix_core.records.forges import PullStatus

MOST_REVIEWERS = 15  # GitHub asks no more

# For a forge or a plan without drafts. Gitea takes it as one.
_DRAFT_MARK = "WIP: "
# It ends the body's first line, which holds no text from outside.
_WITHDRAWN_MARK = "<!-- closed by CypherFix -->"


class _Repository(Struct, frozen=True):
    full_name: str


class _End(Struct, frozen=True):
    ref: str
    sha: str
    repo: _Repository | None = None  # a fork can be deleted


class Pull(Struct, frozen=True, kw_only=True):
    number: int
    html_url: str
    title: str
    body: str | None = None
    draft: bool = False
    state: str
    created_at: datetime
    updated_at: str = ""  # only ever compared
    merged_at: datetime | None = None
    head: _End
    base: _End

    @property
    def status(self) -> PullStatus:
        if self.state == "open":
            return PullStatus.OPEN
        return PullStatus.MERGED if self.merged_at else PullStatus.CLOSED

    @property
    def was_withdrawn(self) -> bool:
        """Whether we closed it. If it is open, a person has overruled that."""
        return (self.body or "").partition("\n")[0].rstrip().endswith(_WITHDRAWN_MARK)

    def remediation_ids(self, prefix: str) -> tuple[str, ...]:
        """Empty unless the pull request is ours. Anyone can open a look-alike from a fork."""
        if self.head.repo is None or self.head.repo != self.base.repo:
            return ()
        if marked := marked_ids(self.body or ""):
            return marked
        return (self.head.ref.removeprefix(prefix),) if self.head.ref.startswith(prefix) else ()


def stored_number(tracked: Tracked, slug: str) -> int:
    """Returns the number of the remediation's pull request on that repository, or 0."""
    pattern = rf"/{re.escape(slug)}/pulls?/(\d{{1,9}})$"
    found = re.search(pattern, tracked.pr_url or "", re.IGNORECASE)
    return int(found[1]) if found else 0


class _Visibility(Struct):
    private: bool = False


class _Label(Struct):
    name: str


class PullRequests:
    """Caches nothing, since GitHub does not count a request whose answer has not changed."""

    def __init__(self, api: Api, prefix: str) -> None:
        self._api = api
        self._prefix = prefix

    def is_private(self) -> bool:
        return self._api.get("").parsed(_Visibility).private

    def open(self) -> dict[str, Pull]:
        """Returns our open pull requests, by branch."""
        return {pull.head.ref: pull for pull in self._open() if pull.remediation_ids(self._prefix)}

    def others(self, base: str) -> list[Pull]:
        """Other people's, except from forks: anyone could open one to block a fix."""
        return [
            pull
            for pull in self._open()
            if pull.base.ref == base
            and pull.head.repo == pull.base.repo
            and not pull.remediation_ids(self._prefix)
        ]

    def latest(
        self, remediations: Sequence[Tracked], are_open: Sequence[Pull], branch: str | None = None
    ) -> dict[str, Pull | None]:
        """By remediation, the last pull request that holds it. None if it was taken out of it.

        A busy repository has too many closed ones to list. Those that the store does not know
        are found among the last hundred that changed, and on `branch`.
        """
        known = {pull.number: pull for pull in are_open}
        known |= {pull.number: pull for pull in self._closed(sort="updated", direction="desc")}
        if branch:
            owner = self._api.current_slug.partition("/")[0]
            known |= {pull.number: pull for pull in self._closed(head=f"{owner}:{branch}")}
        holding = {
            key: pull
            for pull in sorted(known.values(), key=lambda one: (one.state == "open", one.number))
            for key in pull.remediation_ids(self._prefix)
        }
        latest: dict[str, Pull | None] = {}
        for tracked in remediations:
            key, number = tracked.remediation.id, stored_number(tracked, self._api.slug)
            is_followed = number and tracked.pr_status is PullStatus.OPEN
            if (pull := holding.get(key)) and (pull.number >= number or pull.state == "open"):
                latest[key] = pull
            elif is_followed and (pull := known.get(number) or self.numbered(number)):
                known[number] = pull
                latest[key] = pull if key in (marked_ids(pull.body or "") or [key]) else None
        return latest

    def numbered(self, number: int) -> Pull | None:
        try:
            return self._api.get(f"/pulls/{number}").parsed(Pull)
        except RefusedError as error:
            if error.status not in (404, 410):
                raise
            return None

    def create(self, branch: str, base: str, title: str, body: str, *, draft: bool) -> Pull:
        fields = {"head": branch, "base": base, "title": title, "body": body, "draft": draft}
        try:
            return self._api.write("POST", "/pulls", **fields).parsed(Pull)
        except RefusedError as error:
            complaint = str(error).lower()
            if draft and "draft pull requests are not supported" in complaint:
                return self.create(branch, base, _DRAFT_MARK + title, body, draft=False)
            if "pull request already exists" in complaint and (pull := self.open().get(branch)):
                return pull
            raise

    def update(self, pull: Pull, base: str, title: str, body: str, *, draft: bool) -> str:
        """Returns the title that it then has."""
        if draft and (not pull.draft or pull.title.startswith(_DRAFT_MARK)):
            title = _DRAFT_MARK + title
        if (pull.title, pull.body, pull.base.ref) != (title, body, base):
            self._api.write("PATCH", f"/pulls/{pull.number}", title=title, body=body, base=base)
        return title

    def withdraw(self, pull: Pull, why: str) -> Pull:
        """One request closes and marks it, so that no store ever takes this for a dismissal."""
        first, _, rest = (pull.body or "").partition("\n")
        body = f"{first.rstrip()}{_WITHDRAWN_MARK}\n\n**{why}**\n{rest}"
        reply = self._api.write("PATCH", f"/pulls/{pull.number}", state="closed", body=body)
        return reply.parsed(Pull)

    def restore(self, pull: Pull) -> None:
        """Undoes `withdraw`."""
        self._api.write("PATCH", f"/pulls/{pull.number}", state="open", body=pull.body)

    def add_labels_and_reviewers(
        self, pull: Pull, labels: Sequence[str], reviewers: Sequence[str]
    ) -> list[str]:
        """Adds the labels and the reviewers. Returns a note on each kind that some are missing."""
        askable = [name for name in reviewers if self._can_name(name)][:MOST_REVIEWERS]
        asked = set(askable).difference(self._invite(pull, askable))
        missing = {
            "could not add the label": self._label(pull, labels),
            "could not ask for a review by": [name for name in reviewers if name not in asked],
        }
        return [f"{what} {', '.join(names)}" for what, names in missing.items() if names]

    def _label(self, pull: Pull, labels: Sequence[str]) -> Sequence[str]:
        if not labels:
            return ()
        try:
            reply = self._api.write("POST", f"/issues/{pull.number}/labels", labels=labels)
            added = {label.name.lower() for label in reply.parsed(list[_Label])}
        except RefusedError:
            return labels
        return [name for name in labels if name.lower() not in added]  # Gitea creates none

    def _can_name(self, reviewer: str) -> bool:
        """The API takes no email address, and would take another organization's team for ours."""
        organization, is_team, _ = reviewer.lower().partition("/")
        is_foreign = is_team and organization != self._api.slug.lower().partition("/")[0]
        return "@" not in reviewer and not is_foreign

    def _invite(self, pull: Pull, names: Sequence[str]) -> Iterator[str]:
        """One name that the forge refuses makes it refuse all, so then each is tried alone."""
        if not names:
            return
        users = [name for name in names if "/" not in name]
        teams = [name.partition("/")[2] for name in names if "/" in name]
        path = f"/pulls/{pull.number}/requested_reviewers"
        try:
            self._api.write("POST", path, reviewers=users, team_reviewers=teams)
        except RefusedError:
            for name in names:
                yield from self._invite(pull, [name]) if len(names) > 1 else names

    def _open(self) -> Iterator[Pull]:
        for page in self._api.pages("/pulls", state="open"):
            yield from page.parsed(list[Pull])

    def _closed(self, **query: str) -> list[Pull]:
        return self._api.get("/pulls", state="closed", **query, **PAGE).parsed(list[Pull])
