"""Puts the model's text into a file, keeping every byte that it could not see or did not change."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from codefix.tools.view import UNREADABLE, View, masked_values, shared_ends, split_lines
from cypherfix_core.llm.tools import ToolError
from cypherfix_core.masking import MASK

_STAND_IN = re.compile(f"{re.escape(MASK)}|{UNREADABLE}")
_LAST_WORD = re.compile(r"\w*+(?=\W*+\Z)")
_LOOK_BACK = 60

# What a mask or an unreadable character stands for, by the word in front of it.
_Hidden = dict[tuple[str, str], set[str]]


def splice(view: View, spans: Sequence[tuple[int, int]], new: str) -> bytes:
    """The file with `new` in place of each span of `view.text`. The spans are in order."""
    if not view.is_utf8 and any(not c.isascii() and c not in view.text for c in set(new)):
        raise ToolError("This file is not UTF-8, so new text must be ASCII. Use escapes.")
    stored, shown = [], []
    stored_end = shown_end = 0
    for start, end in spans:
        first, last = view.stored_offset(start), view.stored_offset(end)
        old = split_lines(view.text[start:end]), split_lines(view.stored[first:last])
        lines = _carry_over(*old, split_lines(new), _newline(view.stored, first, last))
        stored += [view.stored[stored_end:first], *lines]
        shown += [view.text[shown_end:start], new]
        stored_end, shown_end = last, end
    result = view.encode("".join(stored) + view.stored[stored_end:])
    _keep_hidden(view, result, "".join(shown) + view.text[shown_end:])
    return result


def _newline(stored: str, start: int, end: int) -> str:
    """The ending that is usual on the lines being replaced, or else on the one before them."""
    stop = stored.find("\n", max(start, end - 1)) + 1 or len(stored)
    if "\n" not in stored[start:stop]:
        start = stored.rfind("\n", 0, start) - 1
    lines = stored[max(0, start) : stop]
    return "\r\n" if 2 * lines.count("\r\n") > lines.count("\n") else "\n"


def _carry_over(shown: list[str], stored: list[str], new: list[str], newline: str) -> Iterator[str]:
    kept = dict(_unchanged(shown, new))
    hidden: _Hidden = defaultdict(set)
    for index in set(range(len(shown))) - set(kept.values()):
        for column, value in _hidden_values(shown[index], stored[index]):
            hidden[_label(shown[index], column)].add(value)
    for index, line in enumerate(new):
        if index in kept:
            yield stored[kept[index]]
        else:
            yield _filled_in(line, hidden).replace("\n", newline)


def _unchanged(old: list[str], new: list[str]) -> Iterator[tuple[int, int]]:
    """The index in `new` and in `old` of each line that stays."""
    head, tail = shared_ends(old, new)
    middle = SequenceMatcher(None, old[head : len(old) - tail], new[head : len(new) - tail])
    runs = [(head + a, head + b, size) for a, b, size in middle.get_matching_blocks()]
    for a, b, size in [(0, 0, head), *runs, (len(old) - tail, len(new) - tail, tail)]:
        yield from ((b + n, a + n) for n in range(size))


def _hidden_values(shown: str, stored: str) -> Iterator[tuple[int, str]]:
    values = dict(masked_values(shown, stored))
    longer = 0
    for match in _STAND_IN.finditer(shown):
        value = values[match.start()] if match[0] == MASK else stored[match.start() + longer]
        longer += len(value) - len(match[0])
        yield match.start(), value


def _label(line: str, column: int) -> tuple[str, str]:
    word = _LAST_WORD.search(line, max(0, column - _LOOK_BACK), column)
    return line[column], word[0] if word else ""


def _filled_in(line: str, hidden: _Hidden) -> str:
    def value(match: re.Match[str]) -> str:
        candidates = hidden.get(_label(line, match.start()), set())
        if len(candidates) != 1:
            raise ToolError(
                f"{match[0]} stands for something that you cannot see, and it is not clear what it"
                f" would stand for in `{line.strip()[:200]}`. Leave it where it is and edit only"
                " the text beside it, or replace it with something else."
            )
        return next(iter(candidates))

    return _STAND_IN.sub(value, line)


def _keep_hidden(view: View, result: bytes, expected: str) -> None:
    """A value is often known for a secret only by the name or the marker next to it."""
    if MASK not in view.text:
        return
    shown = View(result, view.secrets).text
    if shown != expected and any(shown.count(v) > expected.count(v) for v in view.hidden):
        raise ToolError(
            f"That would uncover a {MASK} value. Remove the value in the same edit, or keep the"
            " name or marker next to it."
        )
