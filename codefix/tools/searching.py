"""The tools that find files by name and by content, with ripgrep."""

import os
import time
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Annotated, Literal

from msgspec import Meta, Struct

from codefix.git.checkout import MAX_FILE_BYTES
from codefix.index.ripgrep import SECONDS, ripgrep
from codefix.tools.interface import Answer, ToolContext
from codefix.tools.paths import flaw_in, normalise
from codefix.tools.view import clipped, plain, split_lines
from codefix.tools.working_copy import WorkingCopy
from cypherfix_core.llm.tools import ToolError

MAX_PATHS = 500
MAX_LINES = 1000
MAX_MATCHES_PER_FILE = 1000

# A command could have written any ignore file, so none is obeyed.
_WALK = ("--no-ignore", "--hidden", "--no-messages", "--null", "--glob=!.git")

_Pattern = Annotated[str, Meta(max_length=10_000)]


class Glob(Struct, frozen=True):
    """Finds files by name, such as `*.py` (at any depth) or `src/**/test_*.{js,ts}`."""

    pattern: _Pattern
    path: Annotated[str, Meta(description="The directory that the pattern starts from.")] = "."


class Grep(Struct, frozen=True):
    """Searches text files of up to 2 MiB for a regular expression (ripgrep's: no look-around).
    Gives only the names of the files, unless output_mode is `content`.
    """

    pattern: _Pattern
    path: Annotated[str, Meta(description="A file or a directory.")] = "."
    glob: Annotated[_Pattern, Meta(description="Only files like this, such as `*.html`.")] = ""
    type: Annotated[_Pattern, Meta(description="Only this file type, such as `py` or `js`.")] = ""
    output_mode: Literal["files_with_matches", "content", "count"] = "files_with_matches"
    context: Annotated[int, Meta(ge=0, description="Lines to show around each match.")] = 0
    case_insensitive: bool = False
    multiline: Annotated[bool, Meta(description="Let `.` and `\\s` match line breaks.")] = False
    head_limit: Annotated[int, Meta(ge=0, description="The most lines of output.")] = 50


def glob(asked: Glob, context: ToolContext) -> Answer:
    path = normalise(asked.path)
    if not context.working_copy.find(path).is_dir():
        raise ToolError(f"{path} is a file. Give a directory as the path.")
    options = ["--files", _glob_option(asked.pattern, path)]
    found = _files(context.working_copy, path, options, time.monotonic() + SECONDS)
    # In a fresh checkout, only the edited files are newer than the rest.
    edited = {edit.path for edit in context.working_copy.edits}
    found.sort(key=lambda each: each not in edited)
    if (more := len(found) - MAX_PATHS) > 0:
        found[MAX_PATHS:] = [f"[{more} more. Narrow the pattern.]"]
    return Answer("\n".join(found) or "No file matches.")


def grep(asked: Grep, context: ToolContext) -> Answer:
    most = min(asked.head_limit or MAX_LINES, MAX_LINES)
    lines = list(islice(_matches(asked, context.working_copy), most + 1))
    if len(lines) > most:
        lines[most] = "[There is more. Narrow the search, or raise head_limit.]"
    return Answer("\n".join(lines) or "No matches.")


def _matches(asked: Grep, working_copy: WorkingCopy) -> Iterator[str]:
    """The disk only suggests files. What counts is a match in the masked text."""
    deadline = time.monotonic() + SECONDS
    path = normalise(asked.path)
    search = [f"--regexp={asked.pattern}"]
    search += ["--ignore-case"] * asked.case_insensitive
    search += ["--multiline", "--multiline-dotall"] * asked.multiline
    if working_copy.find(path).is_dir():
        sift = ["--files-with-matches", "--crlf", f"--max-filesize={MAX_FILE_BYTES}"]
        sift += [_glob_option(asked.glob, path)] if asked.glob else []
        sift += [f"--type={asked.type}"] if asked.type else []
        candidates = _files(working_copy, path, [*sift, *search], deadline)
    else:
        candidates = [path]
    search += [f"--max-count={MAX_MATCHES_PER_FILE}"]
    if asked.output_mode == "content":
        search += ["--line-number", f"--context={min(asked.context, MAX_LINES)}"]
    else:
        search += ["--count"]
    for candidate in candidates:
        try:
            view = working_copy.view(candidate)
        except ToolError:
            if candidate == path:
                raise
            continue
        is_settled = candidate != path and view.text == plain(view.stored)
        if asked.output_mode == "files_with_matches" and is_settled:
            yield candidate
            continue
        output = _ripgrep([*search, "-"], working_copy.root, deadline, view.text.encode())
        for line in map(clipped, split_lines(output)):
            if asked.output_mode == "files_with_matches":
                yield candidate
            else:
                yield line if line == "--" else f"{candidate}:{line}"


def _glob_option(pattern: str, folder: str) -> str:
    """Models write a pattern from the root as often as from the folder."""
    return f"--glob={normalise(pattern).removeprefix(f'{folder}/')}"


def _files(
    working_copy: WorkingCopy, folder: str, options: Sequence[str], deadline: float
) -> list[str]:
    """The repository's own files; litter only in a folder that holds nothing else."""
    output = _ripgrep([*options, *_WALK, "."], working_copy.root / folder, deadline)
    paths = sorted(str(PurePosixPath(folder, name)) for name in output.split("\0")[:-1])
    is_own = folder == "." or any(path.startswith(f"{folder}/") for path in working_copy.paths)
    return [
        path for path in paths if not flaw_in(path) and (working_copy.holds(path) or not is_own)
    ]


def _ripgrep(arguments: Sequence[str], folder: Path, deadline: float, stdin: bytes = b"") -> str:
    if (done := ripgrep(arguments, folder, deadline - time.monotonic(), stdin)) is None:
        raise ToolError("ripgrep is not installed. Use github_list_dir and github_read instead.")
    complaint = done.stderr.decode(errors="replace").strip()
    if done.returncode not in (0, 1) and complaint:
        raise ToolError(f"The search did not run: {complaint}")
    return os.fsdecode(done.stdout)
