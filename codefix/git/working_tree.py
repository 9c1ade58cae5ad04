"""Somebody's own checkout as it is on disk, which is what their scanners read."""

import os
from collections.abc import Collection
from functools import cached_property
from pathlib import Path
from typing import Self

from codefix.git.checkout import Checkout
from codefix.git.command import git

# A CI job's checkout often belongs to another user than its container's. Nothing in it is run.
_WHOEVER_OWNS_IT = ("-c", "safe.directory=*")


class WorkingTree(Checkout):
    """Only ever read. It has the files that are not yet committed, but not the ignored ones."""

    @classmethod
    def around(cls, path: Path) -> Self | None:
        folders = (path, *path.parents)
        return next((cls(one) for one in folders if (one / ".git").exists()), None)

    @cached_property
    def remotes(self) -> list[str]:
        settings = (entry.decode(errors="replace") for entry in self._git("config", "--list"))
        pairs = (entry.partition("\n") for entry in settings)
        return [url for key, _, url in pairs if key.startswith("remote.") and key.endswith(".url")]

    @cached_property
    def misnamed(self) -> Collection[str]:
        return {name.decode(errors="backslashreplace") for name in self._names} - self._modes.keys()

    @cached_property
    def _modes(self) -> dict[str, str]:
        paths = (name.decode(errors="replace") for name in self._names)
        return {path: "100644" for path in paths if path.encode() in self._names}

    @cached_property
    def _names(self) -> set[bytes]:
        """Of the regular files that no link leads to."""
        listed = self._git("ls-files", "--cached", "--others", "--exclude-standard")
        files = {name: self.root / os.fsdecode(name) for name in listed}
        return {name for name, file in files.items() if file.is_file() and file.resolve() == file}

    def _git(self, *arguments: str) -> list[bytes]:
        return git(self.root, *_WHOEVER_OWNS_IT, *arguments, "-z").split(b"\0")[:-1]
