"""Reads a model's answer, and keeps only what a review is allowed to say."""

import re
from collections.abc import Sequence

from msgspec import DecodeError, Struct, json

from cypherfix_core.masking import mask
from cypherfix_core.prose import cut, visible
from cypherfix_core.records.campaigns import Tracked
from cypherfix_core.records.remediations import Remediation, RemediationType, Review
from triage.review import limits
from triage.review.applying import is_untouched, merge_key

_START = re.compile(r"\[\s*\{|\[\s*\][\s`]*\Z")


class MalformedError(Exception):
    """The message tells the model what was wrong."""


class _Entry(Struct, frozen=True):
    """It has no field for a score, a severity or a finding, so none can be set."""

    id: str
    title: str | None = None
    description: str | None = None
    solution: str | None = None
    noise: str | bool | None = None  # models write false for "no"
    duplicates: tuple[str, ...] | None = None


def read_answer(text: str, batch: Sequence[Tracked], known: Sequence[str]) -> list[Review]:
    """Each remediation of the batch comes back once: in a review, or as a duplicate."""
    entries = _parse(text)
    left = {tracked.remediation.id: tracked for tracked in batch}
    if unknown := [entry.id for entry in entries if entry.id not in left]:
        raise MalformedError(f"{unknown[0]!r} is not the id of a remediation under review")
    reviews = []
    # Merges go first, so that a separate entry for a duplicate cannot block them.
    for entry in sorted(entries, key=lambda entry: not entry.duplicates):
        ids = list(dict.fromkeys((entry.id, *(entry.duplicates or ()))))
        members = [left[key] for key in ids if key in left]
        # The text of a refused merge describes all its members, so it is dropped too.
        if len(members) == len(ids) and (len(ids) == 1 or _can_merge(members)):
            ids.sort(key=lambda key: _distance_from_code(left[key].remediation))
            reviews.append(_review(entry, ids, known))
            for key in ids:
                del left[key]
    return [*reviews, *(Review(id=key) for key in left)]


def _parse(text: str) -> list[_Entry]:
    """Models put prose and a code fence around the array, whatever they are told."""
    if not (start := _START.search(text)):
        raise MalformedError("it holds no JSON array")
    try:
        entries = json.decode(text[start.start() : text.rfind("]") + 1], type=list[_Entry])
    except (DecodeError, RecursionError, UnicodeError) as error:
        raise MalformedError(str(error)) from None
    if any(entry.noise is True for entry in entries):
        raise MalformedError("`noise` must be a reason, in words")
    return entries


def _can_merge(members: Sequence[Tracked]) -> bool:
    keys = {merge_key(tracked.remediation) for tracked in members}
    return len(keys) == 1 and all(map(is_untouched, members))


def _distance_from_code(remediation: Remediation) -> tuple[bool, bool]:
    """The one nearest to the code absorbs the others, so that `fix` can still act on it."""
    return not remediation.files, remediation.type is RemediationType.INFRASTRUCTURE


def _review(entry: _Entry, ids: Sequence[str], known: Sequence[str]) -> Review:
    def tidy(text: object, length: int, is_line: bool = False) -> str:
        masked = mask(visible(str(text or "")), known)
        return cut(mask(" ".join(masked.split()), known) if is_line else masked.strip(), length)

    return Review(
        id=ids[0],
        title=tidy(entry.title, limits.TITLE_CHARS, is_line=True),
        description=tidy(entry.description, limits.TEXT_CHARS),
        solution=tidy(entry.solution, limits.TEXT_CHARS),
        noise=tidy(entry.noise, limits.REASON_CHARS, is_line=True),
        merged=tuple(ids[1:]),
    )
