"""Compares what an ordinary input prints, leaving out what varies from run to run on the base."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile

from codefix.gate.attack.interface import Observation
from codefix.gate.sources import differences

_WORD = re.compile(r"""[^\s"'<>(){}\[\],;&=?]+|\S""")
# A word varies by whole pieces. All of a date, a time or a UUID is one, so that it never coincides.
_PIECE = re.compile(r"\w{8}(?:-\w{4}){3}-\w{12}|\d+(?:[-:.T]\d+)*(?![^\W_Z])|[^\W_]+|.")
_NUMBER = re.compile(r"[-:.T\d]+[a-zµZ]{0,2}")
_HEX = re.compile(r"[-\da-fx]+", re.IGNORECASE)
_SOURCE_LINE = re.compile(r"""(\.(?:py|[cm]?[jt]sx?|go|java)(?:", line |:))\d+(?::\d+)?""")
_DURATION = re.compile(r"\b\d+(?:\.\d+)? ?[mµn]s\b")
_LOGGED_LINE = re.compile(r"(?<=[a-z]:)\d+\b|(?<=line )\d+")
_EMPTY = re.compile(
    r"""\b(?:None|null|undefined|[Ff]alse|0)\b|<nil>|\[\]|\{\}|\(\)|\bb''|''|"{2}"""
)
_WARNING = re.compile(
    r"^(?:\S+:\d+: \w*Warning: .*(?:\n  .*)?|\(node:\d+\) .*|\(Use `node .*|WARNING: .*java.*)$",
    re.MULTILINE,
)


def result_of(seen: Observation, *, with_stderr: bool) -> str:
    """What a run printed, less the warnings, line numbers and timings that any edit may alter."""
    stderr = _LOGGED_LINE.sub("0", _WARNING.sub("", seen.stderr)) if with_stderr else ""
    return _DURATION.sub("0 ms", _SOURCE_LINE.sub(r"\1", f"{seen.stdout}\n{stderr}")).strip()


def without_empties(result: str) -> str:
    """So that `None` is like `[]`: each says that nothing came of an input."""
    return " ".join(_EMPTY.sub("", result).split())


def is_like(result: str, samples: Sequence[str]) -> bool:
    """Whether a result differs from the samples only where, and as, they differ from each other."""
    words, (first, *others) = _WORD.findall(result), [_WORD.findall(text) for text in samples]
    if result in samples:
        return True
    if any(other != first and sorted(other) == sorted(first) for other in others):
        return sorted(words) == sorted(first)
    values: dict[int, set[str]] = defaultdict(set)
    uneven: set[int] = set()  # where the samples have different numbers of words
    for other in others:
        for old, new in _differing(first, other):
            if len(old) == len(new) == 1:
                values[old.start] |= {first[old.start], other[new.start]}
            else:
                uneven.update(range(old.start, old.stop + 1))
    changes = list(_differing(first, words))
    # Equal words from unequal text: the spacing has changed.
    return bool(changes or values or uneven) and all(
        uneven.issuperset(range(old.start, old.stop + 1))
        or (len(old) == len(new) == 1 and _fits(words[new.start], values[old.start]))
        for old, new in changes
    )


def common_start(rows: Sequence[Sequence[str]]) -> list[str]:
    columns = zip(*rows, strict=False)
    return [column[0] for column in takewhile(lambda column: len(set(column)) == 1, columns)]


def _differing(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[range, range]]:
    """Word by word wherever the counts agree."""
    whole = slice(0, len(old))
    for left, right in [(whole, whole)] if len(old) == len(new) else differences(old, new):
        removed, added = range(left.start, left.stop), range(right.start, right.stop)
        if len(removed) != len(added):
            yield removed, added
            continue
        pairs = zip(removed, added, strict=True)
        yield from ((range(i, i + 1), range(j, j + 1)) for i, j in pairs if old[i] != new[j])


def _fits(word: str, values: set[str]) -> bool:
    """Whether a word has the values' common start and end, around a middle of the same kind."""
    if not values:
        return False
    pieces = [_PIECE.findall(value) for value in values]
    start = "".join(common_start(pieces))
    rests = [_PIECE.findall(value[len(start) :])[::-1] for value in values]
    end = "".join(reversed(common_start(rests)))
    if not (word.startswith(start) and word[len(start) :].endswith(end)):
        return False
    middle, *middles = (text[len(start) : len(text) - len(end)] for text in (word, *values))
    if all(map(_NUMBER.fullmatch, middles)):
        return bool(_NUMBER.fullmatch(middle))
    if all(map(_HEX.fullmatch, middles)) and not _HEX.fullmatch(middle):
        return False
    lengths = list(map(len, middles))
    return min(lengths) * 3 // 4 <= len(middle) <= max(lengths) * 5 // 4 + 1
