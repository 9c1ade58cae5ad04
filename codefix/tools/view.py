"""A file as the model sees it, and the way back from there to its bytes."""

import codecs
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate

from cypherfix_core.masking import MASK, mask

MAX_LINE_CHARS = 2000
UNREADABLE = "\N{REPLACEMENT CHARACTER}"

_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_STRAY_BYTE = re.compile("[\udc80-\udcff]")


class View:
    """`text` is masked, has LF line endings, no BOM, and `UNREADABLE` for each stray byte.

    `stored` is what the bytes say, line for line with `text`.
    """

    def __init__(self, content: bytes, secrets: Sequence[str]) -> None:
        self._bom = codecs.BOM_UTF8 * content.startswith(codecs.BOM_UTF8)
        self.stored = content[len(self._bom) :].decode(errors="surrogateescape")
        self.secrets = secrets
        self.is_utf8 = not _STRAY_BYTE.search(self.stored)
        self.text = mask(plain(self.stored), secrets)

    def encode(self, stored: str) -> bytes:
        return self._bom + stored.encode(errors="surrogateescape")

    def stored_offset(self, offset: int) -> int:
        """Where a place in `text`, outside any mask, lies in `stored`."""
        shown, stored = self._line_starts
        line = bisect_right(shown, offset) - 1
        column = offset - shown[line]
        pair = (
            self.text[shown[line] : shown[line + 1]],
            self.stored[stored[line] : stored[line + 1]],
        )
        longer = sum(len(value) - len(MASK) for at, value in masked_values(*pair) if at < column)
        return stored[line] + column + longer

    @property
    def hidden(self) -> set[str]:
        """What the masks stand for."""
        lines = zip(split_lines(self.text), split_lines(self.stored), strict=True)
        return {plain(value) for pair in lines for _, value in masked_values(*pair)} - {MASK}

    def splits_mask(self, offset: int) -> bool:
        return MASK in self.text[max(0, offset - len(MASK) + 1) : offset + len(MASK) - 1]

    @cached_property
    def _line_starts(self) -> list[list[int]]:
        return [
            list(accumulate((len(line) + 1 for line in text.split("\n")), initial=0))
            for text in (self.text, self.stored)
        ]


def plain(stored: str) -> str:
    return _STRAY_BYTE.sub(UNREADABLE, stored.replace("\r\n", "\n"))


def masked_values(shown: str, stored: str) -> Iterator[tuple[int, str]]:
    """Each mask of one line: its column, and what it stands for."""
    first, *pieces = shown.split(MASK)
    source = plain(stored) if pieces else ""
    column = start = len(first)
    for count, piece in enumerate(pieces, 1):
        end = len(source) - len(piece) if count == len(pieces) else source.find(piece, start + 1)
        yield column, stored[start:end]
        column += len(MASK) + len(piece)
        start = end + len(piece)


def is_binary(content: bytes) -> bool:
    return b"\0" in content


def split_lines(text: str) -> list[str]:
    """Lines as git counts them, with their endings: `str.splitlines` also breaks at form feeds."""
    return _LINE.findall(text)


def shared_ends(old: Sequence[str], new: Sequence[str]) -> tuple[int, int]:
    """How many lines the two have in common at their start, and then at their end."""
    most = min(len(old), len(new))
    head = next((n for n in range(most) if old[n] != new[n]), most)
    return head, next((n for n in range(most - head) if old[~n] != new[~n]), most - head)


def numbered(lines: Sequence[str], start: int, end: int) -> Iterator[str]:
    """`lines[start:end]`, numbered from 1."""
    start = max(0, start)
    for number, line in enumerate(lines[start:end], start + 1):
        yield f"{number}\t{clipped(line)}"


def clipped(line: str) -> str:
    line = line.removesuffix("\n")
    if len(line) <= MAX_LINE_CHARS:
        return line
    return f"{line[:MAX_LINE_CHARS]} [{len(line) - MAX_LINE_CHARS} more characters]"
