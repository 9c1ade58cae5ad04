"""A built string in any language: literal text, and the values that are put between it."""

from collections.abc import Iterable
from itertools import groupby
from typing import Protocol, TypeVar


class Value(Protocol):
    @property
    def code(self) -> str:
        """Its source, by which a reason names it."""


V = TypeVar("V", bound=Value)


def merged(parts: Iterable[str | V]) -> list[str | V]:
    """The same parts, with neighbouring texts joined and empty ones left out."""
    found: list[str | V] = []
    for is_text, run in groupby(parts, lambda part: isinstance(part, str)):
        group = list(run)
        found += ["".join(map(str, group))] if is_text else group
    return [part for part in found if part != ""]


def characters(parts: Iterable[str | V]) -> list[str | V]:
    """The same parts, with each character of text on its own."""
    return [one for part in parts for one in (part if isinstance(part, str) else [part])]
