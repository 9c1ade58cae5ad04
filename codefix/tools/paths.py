"""Keeps the model's paths inside the checkout, and out of `.git`."""

import re
import stat
from pathlib import Path, PurePosixPath

from cypherfix_core.llm.tools import ToolError
from sandbox.interface import CHECKOUT

MAX_PATH_BYTES = 1000
_MAX_NAME_BYTES = 255

# Git also refuses the spellings that mean `.git` on Windows and macOS.
_GIT = re.compile(r"(?:^|[/\\])(?:\.git|git~1)[. ]*(?:$|[/\\:])", re.IGNORECASE)
_UNPRINTABLE = re.compile("[\0-\x1f\x7f\u200c-\u200f\u202a-\u202e\u206a-\u206f\ud800-\udfff\ufeff]")


def normalise(given: str) -> str:
    """The path from the repository's root, which itself is `.`. The disk is not consulted."""
    path = PurePosixPath(given)
    if path.is_relative_to(CHECKOUT):
        path = path.relative_to(CHECKOUT)
    if flaw := flaw_in(str(path)):
        raise ToolError(f"{given[:200]!r} {flaw}. Give a path from the repository's root.")
    return str(path)


def flaw_in(path: str) -> str | None:
    names = path.split("/")
    if path.startswith("/") or ".." in names:
        return "is absolute or has `..` in it"
    if _GIT.search(path):
        return "is in .git, which is off limits"
    if _UNPRINTABLE.search(path):
        return "has an unprintable character"
    if len(path.encode()) > MAX_PATH_BYTES or any(len(n.encode()) > _MAX_NAME_BYTES for n in names):
        return "is too long"
    return None


def inspect(root: Path, path: str) -> Path | None:
    """The file or folder, if it is there and reached through folders alone.

    No process outlives its command, so nothing can swap a link in after this look.
    """
    place, names = root, PurePosixPath(path).parts
    for count, name in enumerate(names, 1):
        place /= name
        try:
            status = place.lstat()
        except FileNotFoundError:
            return None
        here = "/".join(names[:count])
        if stat.S_ISDIR(status.st_mode):
            continue
        if stat.S_ISLNK(status.st_mode):
            raise ToolError(
                f"{here} is a symbolic link to {str(place.readlink())!r}, and links are not"
                " followed. If that is in the repository, use its own path."
            )
        if not stat.S_ISREG(status.st_mode) or status.st_nlink > 1:
            raise ToolError(f"{here} is a pipe, a device or a hard link, which no tool opens.")
        if count < len(names):
            raise ToolError(f"{here} is a file, so nothing can be below it.")
    return place
