"""The checkout that the model works in, and the approved change that it has made so far."""

import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path, PurePosixPath

from codefix.git.checkout import MAX_FILE_BYTES, Checkout
from codefix.tools.paths import inspect
from codefix.tools.view import View, is_binary
from cypherfix_core.llm.tools import ToolError
from cypherfix_core.masking import find_secrets
from cypherfix_core.records.changes import Edit
from sandbox.folders import remove_tree

NEW_FILE_MODE = 0o644


class WorkingCopy:
    """Between two calls, `root` holds `base` plus `edits`, and whatever litter commands left.

    Its methods take paths that are already normalised.
    """

    def __init__(self, root: Path, base: Checkout, secrets: Sequence[str]) -> None:
        self.root = root
        self.base = base
        self.secrets = tuple(secrets)
        self._edits: dict[str, Edit] = {}
        self._read: set[str] = set()

    @property
    def edits(self) -> tuple[Edit, ...]:
        """The net approved change against the base."""
        return tuple(self._edits[path] for path in sorted(self._edits))

    def keep(self, edit: Edit) -> None:
        path, after = edit.path, edit.after
        self._edits[path] = net = Edit(path, self.base.read(path), after)
        if net.before == after:
            del self._edits[path]

    def mark_read(self, path: str) -> None:
        self._read.add(path)

    def was_read(self, path: str) -> bool:
        return path in self._read

    def holds(self, path: str) -> bool:
        """Whether the file is part of the repository, as approved so far."""
        edit = self._edits.get(path)
        return edit.after is not None if edit else path in self.base.paths

    @property
    def paths(self) -> list[str]:
        return [path for path in {*self.base.paths, *self._edits} if self.holds(path)]

    def approved(self, path: str) -> bytes | None:
        edit = self._edits.get(path)
        return edit.after if edit else self.base.read(path)

    def find(self, path: str) -> Path:
        """A file or a folder on disk."""
        if place := inspect(self.root, path):
            return place
        name = PurePosixPath(path).name
        paths = self.paths
        names = get_close_matches(name, {each.rpartition("/")[2] for each in paths}, 1, 0.8)
        alike = sorted(each for each in paths if each.rpartition("/")[2] in names)[:5]
        advice = f"Did you mean {' or '.join(alike)}?" if alike else "Find it with github_glob."
        raise ToolError(f"{path} does not exist. {advice}")

    def view(self, path: str) -> View:
        place = self.find(path)
        if place.is_dir():
            raise ToolError(f"{path} is a directory. List it with github_list_dir.")
        if place.stat().st_size > MAX_FILE_BYTES:
            raise ToolError(f"{path} is larger than {MAX_FILE_BYTES // 2**20} MiB.")
        if is_binary(content := place.read_bytes()):
            raise ToolError(f"{path} is binary or UTF-16, and cannot be shown or edited.")
        return View(content, self.secrets)

    @cached_property
    def key_lines(self) -> list[str]:
        """The lines of the base's private keys, which no detector knows without their markers."""
        files = (self.base.root / path for path in self.base.paths)
        contents = (file.read_bytes() for file in files if file.stat().st_size <= MAX_FILE_BYTES)
        texts = (each.decode(errors="replace") for each in contents if b"PRIVATE KEY" in each)
        return [value for text in texts for value in find_secrets(text) if len(value) >= 24]

    def mode(self, path: str) -> int:
        return (
            (self.base.root / path).stat().st_mode & 0o777
            if path in self.base.paths
            else NEW_FILE_MODE
        )

    def put(self, path: str, content: bytes) -> None:
        place = self._clear(path)
        place.write_bytes(content)
        place.chmod(self.mode(path))

    def restore(self, path: str) -> None:
        """Makes the path what was last approved, whatever is there now."""
        edit = self._edits.get(path)
        if edit and edit.after is not None:
            self.put(path, edit.after)
        elif self.holds(path) or self.is_base_link(path):
            shutil.copy(self.base.root / path, self._clear(path), follow_symlinks=False)
        else:
            self._clear(path)
            with suppress(OSError):
                for folder in PurePosixPath(path).parents[:-1]:
                    (self.root / folder).rmdir()

    def is_base_link(self, path: str) -> bool:
        above = str(PurePosixPath(path).parent)
        return os.path.islink(self.base.root / path) and not self.base.obstacle(above)  # noqa: PTH114

    def _clear(self, path: str) -> Path:
        """Leaves real folders on the way and nothing at the end, so that no write goes astray."""
        for above in reversed(PurePosixPath(path).parents[:-1]):
            folder = self.root / above
            if folder.is_symlink() or not folder.is_dir():
                folder.unlink(missing_ok=True)
                folder.mkdir()
        place = self.root / path
        if not place.is_symlink() and place.is_dir():
            remove_tree(place)
        place.unlink(missing_ok=True)
        return place
