"""The archives that a node has downloaded, each kept under its checksum.

No sandbox sees this folder. One gets copies of the files whose checksums its own lockfile names,
and what it downloads is taken in only under the checksum that it has here, outside the sandbox.
So a sandbox can add to what others get, and cannot change it.
"""

import hashlib
import os
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath

from msgspec import Struct

from codefix.packages.cache import MOST_IDLE_SECONDS
from sandbox.folders import read_below, write_below

MOST_BYTES = 10 * 2**30
_LARGEST = 256 * 2**20


class Download(Struct, frozen=True):
    """A file that a tool would download, unless it found it at this path."""

    path: str
    algorithm: str | Callable[[bytes], str]  # as `hashlib` names it, or the tool's own function
    checksum: str  # in hexadecimal, for `hashlib`

    def matches(self, content: bytes) -> bool:
        if callable(self.algorithm):
            return self.algorithm(content) == self.checksum
        return hashlib.new(self.algorithm, content).hexdigest() == self.checksum

    @property
    def key(self) -> str:
        algorithm = self.algorithm.__name__ if callable(self.algorithm) else self.algorithm
        return hashlib.sha256(f"{algorithm} {self.checksum}".encode(errors="replace")).hexdigest()


class Downloads:
    """No command may be running in the folders that it is given."""

    def __init__(self, folder: Path, most_bytes: int = MOST_BYTES) -> None:
        self._folder = folder
        self._most_bytes = most_bytes

    def copy_to(self, folder: Path, wanted: Iterable[Download]) -> list[Download]:
        """Returns those that the node lacks."""
        lacking = []
        for one in wanted:
            content = read_below(self._folder, PurePosixPath(one.key), _LARGEST)
            if content is None or not one.matches(content):  # a power cut may have torn it
                lacking.append(one)
                continue
            with suppress(OSError, ValueError):  # the lockfile chose the path
                write_below(folder, PurePosixPath(one.path), content)
                os.utime(self._folder / one.key)
        return lacking

    def take_from(self, folder: Path, wanted: Iterable[Download]) -> None:
        has_grown = False
        for one in wanted:
            with suppress(OSError, ValueError):  # it will be downloaded again
                if (path := PurePosixPath(one.path)).is_absolute():
                    continue
                content = read_below(folder, path, _LARGEST)
                if content is not None and one.matches(content):
                    self._keep(one.key, content)
                    has_grown = True
        if has_grown:
            self._evict()

    def _keep(self, key: str, content: bytes) -> None:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=self._folder, delete=False) as file:
            file.write(content)
        Path(file.name).replace(self._folder / key)

    def _evict(self) -> None:
        files = []
        for file in self._folder.iterdir():
            with suppress(FileNotFoundError):
                files.append(((status := file.stat()).st_mtime, status.st_size, file))
        total = sum(size for _, size, _ in files)
        for last_use, size, file in sorted(files):
            if total <= self._most_bytes and time.time() - last_use <= MOST_IDLE_SECONDS:
                return
            file.unlink(missing_ok=True)
            total -= size
