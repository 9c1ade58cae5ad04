"""Changes to parts of a file, which leave all its other bytes as they are."""

from bisect import bisect_left
from collections.abc import Iterable

from msgspec import Struct

from codefix.recipes.interface import UnsureError


class Splice(Struct, frozen=True, order=True):
    start: int
    end: int
    text: str

    def overlaps(self, other: "Splice") -> bool:
        return self != other and self.start < other.end and other.start < self.end


def combined(splices: list[Splice], new: Iterable[Splice]) -> list[Splice]:
    """Both as one list, in order. Findings that point at the same code bring the same splices."""
    both = splices.copy()
    for splice in new:
        index = bisect_left(both, splice)
        neighbours = both[max(index - 1, 0) : index + 1]
        if any(map(splice.overlaps, neighbours)):
            raise UnsureError("it is nested in code that another fix rewrites")
        if splice not in neighbours:
            both.insert(index, splice)
    return both


def spliced(text: str, splices: Iterable[Splice]) -> str:
    pieces, done = [], 0
    for splice in sorted(set(splices)):
        pieces += [text[done : splice.start], splice.text]
        done = max(done, splice.end)
    return "".join(pieces) + text[done:]
