"""Hides secrets: those that the detectors see, and every value that is known to be one."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from cypherfix_core.masking.detectors import detected, may_hold_secret
from cypherfix_core.masking.literals import Span, can_be_credential

__all__ = ["MASK", "can_be_credential", "find_secrets", "hidden_in", "mask", "secrets_by_context"]

MASK = "[MASKED]"

_SHORT = 8  # a known value below this length is hidden only where it is a whole word
_PASSES = 4
_LONG_TEXT = 10_000


def mask(text: str, known: Iterable[str] = ()) -> str:
    """Hide what the detectors see and every known value. No line is added or removed."""
    if not known and not may_hold_secret(text):
        return text
    values = {line.strip() for value in known for line in value.splitlines()} - {""}
    # Hiding one secret can put a word boundary in front of the next.
    for _ in range(_PASSES):
        if not (spans := [*_detected(text), *_occurrences(text, values)]):
            break
        edges = [0, *(edge for span in _merged(spans) for edge in span), len(text)]
        text = MASK.join(text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))
    return text


def find_secrets(text: str) -> list[str]:
    """The values that the detectors see, in order. A private key gives one for each line."""
    return [text[start:end] for start, end in _merged(_detected(text))]


def secrets_by_context(text: str) -> dict[str, list[str]]:
    """By stripped line, the values that only other lines show to be secrets."""
    found: dict[str, list[str]] = {}
    if (masked := mask(text)) != text:
        for line, shown in zip(text.split("\n"), masked.split("\n"), strict=True):
            if shown != line and shown != mask(line):
                found[line.strip()] = hidden_in(shown, line)
    return found


def hidden_in(shown: str, line: str) -> list[str]:
    """What each mask of `shown` stands for. Empty if `shown` is no masking of `line`."""
    first, *pieces = shown.split(MASK)
    if not line.startswith(first) or not line.endswith(shown.rpartition(MASK)[2]):
        return []
    values, start = [], len(first)
    for count, piece in enumerate(pieces, 1):
        end = len(line) - len(piece) if count == len(pieces) else line.find(piece, start + 1)
        if end <= start:
            return []
        values.append(line[start:end])
        start = end + len(piece)
    return values


def _detected(text: str) -> Iterable[Span]:
    return _detected_once(text) if len(text) > _LONG_TEXT else detected(text)


@lru_cache(maxsize=8)
def _detected_once(text: str) -> tuple[Span, ...]:
    """A megabyte takes up to a second, and each version of a changed file is looked at often."""
    return tuple(detected(text))


def _merged(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def _occurrences(text: str, values: Iterable[str]) -> Iterator[Span]:
    for value in values:
        if value in text:
            pattern = re.escape(value)
            if len(value) < _SHORT:
                pattern = rf"(?<![^\W_]){pattern}(?![^\W_])"
            for match in re.finditer(rf"{re.escape(MASK)}|({pattern})", text):
                if match[1]:
                    yield match.span()
