"""Works out what a command did to the checkout, and puts back what cannot be proposed."""

import os
import stat
from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath

from msgspec import Struct

from codefix.git.checkout import MAX_FILE_BYTES
from codefix.tools.litter import Litter
from codefix.tools.view import is_binary
from codefix.tools.working_copy import WorkingCopy
from cypherfix_core.masking import MASK
from cypherfix_core.records.changes import Edit

MAX_FILES = 50
MAX_BYTES = 8 * 2**20

_MASK = MASK.encode()


class Effects(Struct, frozen=True):
    edits: tuple[Edit, ...]
    left_out: dict[str, list[str]]  # paths, by the reason
    was_too_much: bool = False  # and so it was all undone


class Survey:
    """Made just before a command. Only a file whose status has changed since is read."""

    def __init__(self, working_copy: WorkingCopy) -> None:
        self._working_copy = working_copy
        self._litter = Litter(working_copy.base)
        self._folders = _folders_of(working_copy.paths)
        self._left_out: dict[str, list[str]] = defaultdict(list)
        self._before = {
            path: _stamp(status)
            for path, status, _ in self._walk()
            if working_copy.holds(path)
            or (stat.S_ISLNK(status.st_mode) and working_copy.is_base_link(path))
        }
        # The file system's own clock, whose tick may be long enough to hide a second write.
        os.utime(working_copy.root)
        self._started = working_copy.root.stat().st_ctime_ns

    def effects(self) -> Effects:
        edits: list[Edit] = []
        size = 0
        for edit in self._edits():
            edits.append(edit)
            size += len(edit.after or b"")
            if len(edits) > MAX_FILES or size > MAX_BYTES:
                self.undo_everything()
                return Effects((), {}, was_too_much=True)
        return Effects(tuple(sorted(edits, key=lambda edit: edit.path)), self._left_out)

    def _edits(self) -> Iterator[Edit]:
        touched, new = self._compare()
        for path, status in touched.items():
            if edit := self._changed(path, status):
                yield edit
        for path in new:
            if edit := self._created(path):
                yield edit

    def _compare(self) -> tuple[dict[str, os.stat_result | None], list[str]]:
        """The repository's files that may have changed (None: gone), and those that are new."""
        touched: dict[str, os.stat_result | None] = dict.fromkeys(self._before)
        new, in_the_way = [], set()
        for path, status, is_litter in self._walk():
            is_recent = status.st_ctime_ns >= self._started
            if path in self._before:
                touched[path] = status
                if _stamp(status) == self._before[path] and not is_recent:
                    del touched[path]
            elif path in self._folders:
                in_the_way.add(path)
            elif not is_litter:
                new.append(path)
            elif is_recent:
                self._left_out["ignored, or build litter"].append(path)
        for path in [path for path, status in touched.items() if in_the_way and not status]:
            if in_the_way.intersection(map(str, PurePosixPath(path).parents)):
                self._put_back(path, "its directory must stay a directory")
                del touched[path]
        return touched, new

    def _changed(self, path: str, status: os.stat_result | None) -> Edit | None:
        working_copy = self._working_copy
        if working_copy.base.obstacle(path):
            if status and _stamp(status) == self._before[path]:
                working_copy.restore(path)  # merely recent, and quicker copied than compared
            else:
                self._put_back(path, "a link, a file in LFS or a very large one cannot be changed")
            return None
        before = working_copy.approved(path)
        if status is None:
            return Edit(path, before, None)
        after = self._content(path, status)
        if after != before and (objection := _objection(before, after)):
            self._put_back(path, objection)
            return None
        return self._settled(Edit(path, before, after), status)

    def _created(self, path: str) -> Edit | None:
        status = (self._working_copy.root / path).lstat()
        after = self._content(path, status)
        objection = "in a submodule" if self._working_copy.base.obstacle(path) else None
        if objection := objection or _objection(None, after):
            if status.st_ctime_ns >= self._started:
                self._left_out[objection].append(path)
            return None
        return self._settled(Edit(path, None, after), status)

    def _settled(self, edit: Edit, status: os.stat_result) -> Edit | None:
        """Gives the file the mode that it would be published with, and an inode of its own."""
        mode, wanted = stat.S_IMODE(status.st_mode), self._working_copy.mode(edit.path)
        if (mode ^ wanted) & stat.S_IXUSR:
            self._left_out["its mode only, which was put back"].append(edit.path)
        if mode != wanted or status.st_nlink > 1:
            self._working_copy.put(edit.path, edit.after or b"")
        return edit if edit.after != edit.before else None

    def _content(self, path: str, status: os.stat_result) -> bytes | None:
        if not stat.S_ISREG(status.st_mode) or status.st_size > MAX_FILE_BYTES:
            return None
        place = self._working_copy.root / path
        if not status.st_mode & stat.S_IRUSR:
            place.chmod(status.st_mode | stat.S_IRUSR)
        return place.read_bytes()

    def _put_back(self, path: str, reason: str) -> None:
        self._working_copy.restore(path)
        self._left_out[f"put back, because {reason}"].append(path)

    def undo_everything(self) -> None:
        touched, new = self._compare()
        for path in [*new, *touched]:
            self._working_copy.restore(path)

    def _walk(self) -> Iterator[tuple[str, os.stat_result, bool]]:
        """Every entry but the folders worth entering, and whether it is litter."""
        root = self._working_copy.root
        pending = [("", root.stat(), False)]
        while pending:
            prefix, status, in_litter = pending.pop()
            if status.st_mode & stat.S_IRWXU != stat.S_IRWXU:
                (root / prefix).chmod(status.st_mode | stat.S_IRWXU)
            for entry in list(os.scandir(root / prefix)):
                path, status = prefix + entry.name, entry.stat(follow_symlinks=False)
                is_folder = stat.S_ISDIR(status.st_mode)
                if path == ".git":
                    continue
                if self._working_copy.holds(path):
                    yield path, status, False
                elif is_folder and path in self._folders:
                    is_ignored = in_litter or self._litter.is_ignored(path, is_folder=True)
                    pending.append((f"{path}/", status, is_ignored))
                elif in_litter or self._litter.includes(path, is_folder):
                    yield path, status, True
                elif is_folder and not self._working_copy.is_base_link(path):
                    pending.append((f"{path}/", status, False))
                else:
                    yield path, status, False


def _objection(before: bytes | None, after: bytes | None) -> str | None:
    if after is None:
        return f"it is not a plain file of up to {MAX_FILE_BYTES // 2**20} MiB"
    if is_binary(after):
        return "it is binary"
    if after.count(_MASK) > (before or b"").count(_MASK):
        return f"it would hold {MASK} in place of a real value"
    return None


def _stamp(status: os.stat_result) -> tuple[int, ...]:
    """A command can forge the time of modification, but not the time of change."""
    return status.st_ino, status.st_ctime_ns, status.st_size, status.st_mode


def _folders_of(paths: list[str]) -> set[str]:
    folders: set[str] = set()
    for path in paths:
        while (path := path.rpartition("/")[0]) and path not in folders:
            folders.add(path)
    return folders
