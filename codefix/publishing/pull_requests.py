"""Reads, opens and updates one repository's pull requests."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from codefix.publishing.api import PAGE, Api
from codefix.publishing.exchange import RefusedError
from codefix.publishing.pulls import Pull, stored_number
from codefix.publishing.text import marked_ids
from cypherfix_core.records.campaigns import Tracked
from cypherfix_core.records.forges import PullPolicy, PullStatus

# For a forge or a plan without drafts. Gitea takes it as one.
_DRAFT_MARK = "WIP: "


class _Visibility(Struct):
    private: bool = False


class _Label(Struct):
    name: str


class PullRequests:
    """Keeps no list, so none goes stale: asking again about what has not changed is free."""

    def __init__(self, api: Api, prefix: str) -> None:
        self._api = api
        self._prefix = prefix

    def is_private(self) -> bool:
        return self._api.get("").parsed(_Visibility).private

    def open(self) -> dict[str, Pull]:
        """Ours, by branch."""
        return {pull.head.ref: pull for pull in self._open() if pull.remediation_ids(self._prefix)}

    def others(self, base: str) -> list[Pull]:
        """Those from forks are left out: anyone could open one to keep a fix from being made."""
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
            owner = self._api.slug.partition("/")[0]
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
            elif is_followed and (pull := known.get(number) or self._numbered(number)):
                known[number] = pull
                latest[key] = pull if key in (marked_ids(pull.body or "") or [key]) else None
        return latest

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

    def update(self, pull: Pull, base: str, title: str, body: str, *, draft: bool) -> None:
        if draft and (not pull.draft or pull.title.startswith(_DRAFT_MARK)):
            title = _DRAFT_MARK + title
        if (pull.title, pull.body, pull.base.ref) != (title, body, base):
            self._api.write("PATCH", f"/pulls/{pull.number}", title=title, body=body, base=base)

    def furnish(self, pull: Pull, policy: PullPolicy) -> list[str]:
        """Adds the labels and the reviewers. Returns a note on each kind that some are missing."""
        missing = {
            "could not add the label": self._label(pull, policy.labels),
            "could not ask for a review by": list(self._invite(pull, policy.reviewers)),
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

    def _numbered(self, number: int) -> Pull | None:
        try:
            return self._api.get(f"/pulls/{number}").parsed(Pull)
        except RefusedError as error:
            if error.status not in (404, 410):
                raise
            return None
