"""The lines of a repository's files, and of the code that a result is about."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from importlib.util import decode_source
from itertools import accumulate
from typing import NamedTuple

from cypherfix_core.masking import secrets_by_context
from cypherfix_core.records.repositories import Tree
from cypherfix_core.reports.interface import Place
from cypherfix_core.reports.parsing.document import decode_text

LONGEST_LINE = 2000  # a longer one is minified or generated, and is not quoted

_SHOWN_LINES = 6
_MAX_CANDIDATES = 50


class RawLines(NamedTuple):
    """A file's lines by number, with any byte order mark and carriage returns."""

    lines: Mapping[int, str]
    starts: Mapping[int, int]  # in bytes


class Sources:
    """Keeps few files in memory, so ask about one file at a time."""

    def __init__(self, tree: Tree) -> None:
        self.paths = frozenset(tree.paths)
        self._tree = tree
        self.lines = lru_cache(maxsize=8)(self._read)
        self.raw_lines = lru_cache(maxsize=8)(self._read_raw)
        self._index = lru_cache(maxsize=8)(self._numbers)
        self.secrets_by_context = lru_cache(maxsize=8)(self._secrets)

    def numbers_of(self, path: str, code: str) -> Sequence[int]:
        """The lines that read `code` when stripped."""
        return self._index(path).get(code, ())

    def excerpt(self, path: str, place: Place) -> Mapping[int, str]:
        """The lines around a place as the scanner saw them, numbered as it did."""
        if not place.line or place.line in place.snippet:
            return place.snippet
        lines = self.lines(path)
        shift = self._shift(path, place.snippet) if place.snippet else 0
        if shift is None:
            return place.snippet
        numbers = shown(place.line, place.end_line)
        excerpt = {n: lines[n + shift - 1] for n in numbers if 0 < n + shift <= len(lines)}
        matched = place.fragment.partition("\n")[0].strip()
        return excerpt if matched in excerpt.get(place.line, "") else place.snippet

    def _shift(self, path: str, snippet: Mapping[int, str]) -> int | None:
        """How far a snippet has moved in the file, if it is still there."""
        lines = self.lines(path)
        anchor = max(snippet, key=lambda number: len(snippet[number].strip()))
        candidates = self.numbers_of(path, snippet[anchor].strip())[:_MAX_CANDIDATES]
        for shift in sorted({0, *(number - anchor for number in candidates)}, key=abs):
            if all(_at(lines, n + shift) == text.strip() for n, text in snippet.items()):
                return shift
        return None

    def _read(self, path: str) -> list[str]:
        content = (self._tree.read(path) if path in self.paths else None) or b""
        try:
            text = (
                decode_source(content) if path.endswith(".py") else decode_text(content, "replace")
            )
        except (SyntaxError, ValueError, LookupError):
            return []
        lines = re.split(r"\r\n|\r|\n", text)
        return lines if lines[-1] else lines[:-1]

    def _read_raw(self, path: str) -> RawLines:
        lines = ((self._tree.read(path) if path in self.paths else None) or b"").split(b"\n")
        starts = accumulate((len(line) + 1 for line in lines), initial=0)
        texts = (line.decode(errors="replace") for line in lines)
        return RawLines(dict(enumerate(texts, 1)), dict(enumerate(starts, 1)))

    def _secrets(self, path: str) -> Mapping[str, list[str]]:
        return secrets_by_context("\n".join(self.lines(path)))

    def _numbers(self, path: str) -> Mapping[str, list[int]]:
        numbers = defaultdict(list)
        for number, line in enumerate(self.lines(path), 1):
            numbers[line.strip()].append(number)
        return numbers


def _at(lines: Sequence[str], number: int) -> str | None:
    if number == len(lines) + 1:
        return ""  # to some scanners, such as Trivy, the last line break starts another line
    return lines[number - 1].strip() if 0 < number <= len(lines) else None


def shown(line: int, end_line: int) -> range:
    """The lines that evidence shows: the first few of a result's own, and one on each side."""
    return range(line - 1, min(end_line, line + _SHOWN_LINES - 1) + 2)
