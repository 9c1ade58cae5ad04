"""The tools that show a file or a directory."""

import os
from typing import Annotated

from msgspec import Meta, Struct

from codefix.tools.interface import Answer, ToolContext
from codefix.tools.paths import flaw_in, normalise
from codefix.tools.view import numbered, split_lines
from cypherfix_core.llm.tools import MAX_RESULT_CHARS, ToolError

MAX_ENTRIES = 200
_PAGE_CHARS = MAX_RESULT_CHARS - 500  # so that a page is never shortened in its middle


class Read(Struct, frozen=True):
    """Shows a text file. Each line has its number and a tab in front, which are not part of it.
    A long file comes a page at a time. Secrets appear as [MASKED].
    """

    file_path: str
    offset: Annotated[int, Meta(ge=0, description="The first line to show, from 1.")] = 1
    limit: Annotated[int, Meta(ge=1, description="How many lines.")] = 2000


class ListDir(Struct, frozen=True):
    """Lists one directory, with its subdirectories first."""

    path: str = "."


def read(asked: Read, context: ToolContext) -> Answer:
    path = normalise(asked.file_path)
    lines = split_lines(context.working_copy.view(path).text)
    start = max(asked.offset, 1) - 1
    if lines and start >= len(lines):
        raise ToolError(f"{path} ends at line {len(lines)}. Give a smaller offset.")
    context.working_copy.mark_read(path)
    page, room = [], _PAGE_CHARS
    for line in numbered(lines, start, start + asked.limit):
        if (room := room - len(line) - 1) < 0:
            break
        page.append(line)
    if (end := start + len(page)) < len(lines):
        page.append(f"[The file has {len(lines)} lines. It goes on at offset {end + 1}.]")
    return Answer("\n".join(page) or f"{path} is empty.")


def list_dir(asked: ListDir, context: ToolContext) -> Answer:
    path = normalise(asked.path)
    if not (folder := context.working_copy.find(path)).is_dir():
        raise ToolError(f"{path} is a file. Show it with github_read.")
    with os.scandir(folder) as entries:
        names = [entry.name + _mark(entry) for entry in entries if not flaw_in(entry.name)]
    names.sort(key=lambda name: (not name.endswith("/"), name))
    if (more := len(names) - MAX_ENTRIES) > 0:
        names[MAX_ENTRIES:] = [f"[{more} more. Narrow them down with github_glob.]"]
    return Answer("\n".join(names) or f"{path} is empty.")


def _mark(entry: os.DirEntry[str]) -> str:
    return " (link)" if entry.is_symlink() else "/" * entry.is_dir()
