"""A pull request, as a forge tells of it."""

import re
from datetime import datetime

from msgspec import Struct

from codefix.publishing.text import marked_ids
from cypherfix_core.records.campaigns import Tracked
from cypherfix_core.records.forges import PullStatus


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
    merged_at: datetime | None = None
    head: _End
    base: _End

    @property
    def status(self) -> PullStatus:
        if self.state == "open":
            return PullStatus.OPEN
        return PullStatus.MERGED if self.merged_at else PullStatus.CLOSED

    def remediation_ids(self, prefix: str) -> tuple[str, ...]:
        """Empty unless it is ours. Anyone can open one from a fork, that looks like ours."""
        if self.head.repo is None or self.head.repo != self.base.repo:
            return ()
        if marked := marked_ids(self.body or ""):
            return marked
        return (self.head.ref.removeprefix(prefix),) if self.head.ref.startswith(prefix) else ()


def stored_number(tracked: Tracked, slug: str) -> int:
    """Of its pull request on that repository, or 0."""
    pattern = rf"/{re.escape(slug)}/pulls?/(\d{{1,9}})$"
    found = re.search(pattern, tracked.pr_url or "", re.IGNORECASE)
    return int(found[1]) if found else 0
