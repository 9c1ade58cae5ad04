"""What GitHub's lists of alerts have in common."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import TypeVar

from msgspec import Struct

from cypherfix_core.prose import set_aside_notes

_PAGE = re.compile(r"(\w++://[^/]++/[^/]++/[^/]++)/(?:security|code-scanning)/")
_API = re.compile(r"(\w++://)(?:api\.)?([^/]++)(?:/api/v3)?/repos(/[^/]++/[^/]++)/")
_CLOSED = {
    "dismissed": "dismissed",
    "auto_dismissed": "auto-dismissed",
    "fixed": "fixed",
    "closed": "closed",
}


class _Repository(Struct, frozen=True):
    full_name: str | None = None
    html_url: str | None = None


class Alert(Struct, frozen=True, kw_only=True):
    number: int = 0
    state: str | None = None
    url: str | None = None
    html_url: str | None = None
    repository: _Repository | None = None  # only in an organisation's list

    @property
    def origin(self) -> str:
        """The URL of its repository."""
        if self.repository and (own := self.repository.html_url or self.repository.full_name):
            return own
        found = _PAGE.match(self.html_url or "") or _API.match(self.url or "")
        return "".join(found.groups()) if found else ""

    @property
    def why_set_aside(self) -> str | None:
        return _CLOSED.get((self.state or "").lower())


A = TypeVar("A", bound=Alert)


def sift(alerts: Sequence[A]) -> tuple[list[A], list[str]]:
    """The open ones, oldest first, and notes on the rest."""
    # Pages that were fetched while alerts came and went may overlap.
    distinct = {(one.origin, one.number, 0 if one.number else id(one)): one for one in alerts}
    reasons = Counter(filter(None, (one.why_set_aside for one in distinct.values())))
    notes = set_aside_notes("alert", dict(sorted(reasons.items())))
    still_open = (one for one in distinct.values() if not one.why_set_aside)
    return sorted(still_open, key=lambda one: one.number), notes
