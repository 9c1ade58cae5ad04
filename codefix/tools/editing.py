"""The tools that change one file."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from typing import Annotated

from msgspec import Meta, Struct

from codefix.git.checkout import MAX_FILE_BYTES
from codefix.tools.interface import Answer, ToolContext
from codefix.tools.paths import inspect, normalise
from codefix.tools.splicing import splice
from codefix.tools.view import View, numbered, plain, shared_ends, split_lines
from codefix.tools.working_copy import WorkingCopy
from cypherfix_core.llm.tools import ToolError
from cypherfix_core.masking import MASK
from cypherfix_core.records.changes import Edit

MAX_REPLACEMENTS = 1000

_MARGIN = 2
_MOST_SHOWN = 20
_LINE_NUMBER = re.compile(r"^ *\d+\t", re.MULTILINE)


class Replace(Struct, frozen=True):
    """Replaces exact text in a file that you have read. old_string must occur once, so include
    enough around it. Line endings and encoding are kept for you. A [MASKED] that you leave in
    place keeps its real value; replace it to remove the secret.
    """

    file_path: str
    old_string: Annotated[str, Meta(description="As github_read shows it, without line numbers.")]
    new_string: str
    replace_all: Annotated[bool, Meta(description="Replace every occurrence.")] = False


class Write(Struct, frozen=True):
    """Creates a file and its directories, or replaces the whole of one that you have read.
    To change a part, use github_edit.
    """

    file_path: str
    content: str


def edit(asked: Replace, context: ToolContext) -> Answer:
    path = normalise(asked.file_path)
    view = _open(context.working_copy, path)
    old, new = plain(asked.old_string), plain(asked.new_string)
    if not old:
        raise ToolError("old_string is empty. To insert, give a neighbouring line in both strings.")
    if old == new:
        raise ToolError("old_string and new_string are the same, so nothing would change.")
    spans = list(_occurrences(view, old))
    if not spans:
        raise ToolError(f"old_string is not in {path}. {_nearest(view.text, old)}")
    if len(spans) > 1 and not asked.replace_all:
        lines = [str(view.text.count("\n", 0, start) + 1) for start, _ in spans[:_MOST_SHOWN]]
        raise ToolError(
            f"old_string occurs {len(spans)} times in {path}, at lines {', '.join(lines)}."
            " Include more of the text around the one that you mean, or set replace_all."
        )
    if len(spans) > MAX_REPLACEMENTS:
        raise ToolError(f"That would change {len(spans)} places; the most is {MAX_REPLACEMENTS}.")
    after = splice(view, spans, new)
    result = _excerpt(view.text, View(after, view.secrets).text)
    places = f" in {len(spans)} places" * (len(spans) > 1)
    return _propose(context.working_copy, path, after, f"Edited {path}{places}:\n{result}")


def write(asked: Write, context: ToolContext) -> Answer:
    path = normalise(asked.file_path)
    if inspect(context.working_copy.root, path):
        view = _open(context.working_copy, path)
        after = splice(view, [(0, len(view.text))], plain(asked.content).removeprefix("\ufeff"))
    elif MASK in asked.content:
        raise ToolError(f"{MASK} stands for a secret, which cannot be copied into a new file.")
    else:
        _refuse_obstacle(context.working_copy, path)
        after = asked.content.encode()
    return _propose(context.working_copy, path, after, f"Wrote {path}.")


def _open(working_copy: WorkingCopy, path: str) -> View:
    view = working_copy.view(path)
    _refuse_obstacle(working_copy, path)
    if not working_copy.holds(path):
        raise ToolError(f"{path} was left by a command, and is not part of the repository.")
    if not working_copy.was_read(path):
        raise ToolError(f"Read {path} with github_read before you change it.")
    return view


def _refuse_obstacle(working_copy: WorkingCopy, path: str) -> None:
    if obstacle := working_copy.base.obstacle(path):
        raise ToolError(f"{path} cannot be changed here: {obstacle}.")


def _propose(working_copy: WorkingCopy, path: str, after: bytes, text: str) -> Answer:
    before = working_copy.approved(path)
    if after == before:
        raise ToolError(f"{path} has that content already, so nothing would change.")
    if len(after) > MAX_FILE_BYTES:
        raise ToolError(f"{path} would be larger than {MAX_FILE_BYTES // 2**20} MiB.")
    try:
        working_copy.put(path, after)
    except OSError:
        working_copy.restore(path)
        raise
    working_copy.mark_read(path)
    return Answer(text, (Edit(path, before, after),))


def _occurrences(view: View, old: str) -> Iterator[tuple[int, int]]:
    start = view.text.find(old)
    while start >= 0:
        end = start + len(old)
        if view.splits_mask(start) or view.splits_mask(end):
            end = start + 1
        else:
            yield start, end
        start = view.text.find(old, end)


def _nearest(text: str, old: str) -> str:
    bare = _LINE_NUMBER.sub("", old)
    if bare != old and bare in text:
        return "Leave out the line numbers and the tabs after them."
    lines, wanted = split_lines(text), split_lines(old)
    have, want = ([line.strip()[:200] for line in each] for each in (lines, wanted))
    anchor = max(want, key=len)
    close = [anchor] if anchor in have else get_close_matches(anchor, set(have), 1, 0.5)
    if not close:
        return "Nothing in it is close. Read the file again."
    above = want.index(anchor)
    starts = [max(0, index - above) for index, line in enumerate(have) if line == close[0]]
    start = max(starts, key=lambda at: sum(map(str.__eq__, have[at : at + len(want)], want)))
    shown = "\n".join(numbered(lines, start, start + min(len(want), 2 * _MOST_SHOWN)))
    return f"The nearest text is this; copy it exactly, whitespace included:\n{shown}"


def _excerpt(before: str, after: str) -> str:
    lines = split_lines(after)
    head, tail = shared_ends(split_lines(before), lines)
    end = min(len(lines) - tail, head + _MOST_SHOWN)
    return "\n".join(numbered(lines, head - _MARGIN, end + _MARGIN))
