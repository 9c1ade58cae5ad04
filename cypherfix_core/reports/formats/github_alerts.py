"""What GitHub's lists of alerts have in common, however they were saved."""

import json
import re
from collections import Counter
from collections.abc import Sequence, Set
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from cypherfix_core.errors import InputError
from cypherfix_core.reports.document import Document
from cypherfix_core.reports.notes import note

_BEFORE_FIRST = re.compile(r"[\s\[\],]*+")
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


def slug_of(origin: str) -> str:
    """In lower case, as GitHub ignores it."""
    return "/".join(origin.lower().split("/")[-2:])


def first_keys(document: Document, mark: str) -> Set[str]:
    """Of the first alert, also where pages stand back to back or inside one array."""
    if document.first_record or mark not in document.text:
        return document.first_record
    start = _BEFORE_FIRST.match(document.text)
    try:
        first, _ = json.JSONDecoder().raw_decode(document.text, start.end() if start else 0)
    except (ValueError, RecursionError):
        return frozenset()
    return first.keys() if isinstance(first, dict) else frozenset()


def parse(text: str, shape: type[A]) -> list[A]:
    """Any run of alerts, pages of alerts and arrays of pages: all that `gh api` prints."""
    value = shape | list[shape | list[shape]]  # type: ignore[valid-type]
    try:
        return _flat(msgspec.json.Decoder(value, strict=False).decode_lines(text))
    except msgspec.ValidationError as error:
        cause = f"not a list of alerts ({error})"
    except (msgspec.DecodeError, RecursionError) as error:
        if offset := re.search(r"\(byte (\d+)\)", str(error)):
            line = text.encode().count(b"\n", 0, int(offset[1])) + 1
            cause = f"not valid JSON at line {line} (byte {offset[1]})"
        else:
            line = text.rstrip().count("\n") + 1
            cause = f"cut short at line {line}"
    raise InputError(f"{cause}; fetch the alerts again")


def sift(alerts: Sequence[A]) -> tuple[list[A], list[str]]:
    """The open ones, oldest first, and notes on the rest."""
    # Pages that were fetched while alerts came and went may overlap.
    distinct = {(one.origin, one.number, 0 if one.number else id(one)): one for one in alerts}
    reasons = Counter(filter(None, (one.why_set_aside for one in distinct.values())))
    notes = [
        line
        for reason, count in sorted(reasons.items())
        for line in note("alert", f"set aside ({reason})", count)
    ]
    still_open = (one for one in distinct.values() if not one.why_set_aside)
    return sorted(still_open, key=lambda one: one.number), notes


def _flat(value: Any) -> list[Any]:
    return [one for item in value for one in _flat(item)] if isinstance(value, list) else [value]
