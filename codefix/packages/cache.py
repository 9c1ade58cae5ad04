"""Folders that are made once and then shared by every process on a node, until they fall idle."""

import fcntl
import os
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from sandbox.cancellation import lock_one_of
from sandbox.folders import remove_tree

MOST_BYTES = 20 * 2**30
MOST_IDLE_SECONDS = 14 * 24 * 3600

# An entry is whole if it has this file, which holds its size and is touched by every use.
_SIZE = "size"


class Cache:
    """Users hold a shared lock on their entry, which the system frees when they die."""

    def __init__(self, folder: Path, most_bytes: int = MOST_BYTES) -> None:
        self._folder = folder
        self._most_bytes = most_bytes

    @contextmanager
    def use(self, key: str, make: Callable[[Path], None]) -> Iterator[Path]:
        """`make` fills an empty folder. Others who want the same one wait for it meanwhile."""
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        entry = self._folder.resolve() / key
        with _held(entry):
            with _making(entry):
                if is_new := not (entry / _SIZE).exists():
                    _fill(entry, make)
                (entry / _SIZE).touch()
            if is_new:
                self._evict()
            yield entry / "content"

    def has(self, key: str) -> bool:
        return (self._folder / key / _SIZE).exists()

    def _evict(self) -> None:
        entries = sorted((*_last_use_and_size(one), one) for one in self._folder.iterdir())
        total = sum(size for _, size, _ in entries)
        for last_use, size, entry in entries:
            if total <= self._most_bytes and time.time() - last_use <= MOST_IDLE_SECONDS:
                return
            with (
                suppress(BlockingIOError, FileNotFoundError),
                _locked(entry, fcntl.LOCK_EX | fcntl.LOCK_NB),
            ):
                (entry / _SIZE).unlink(missing_ok=True)
                remove_tree(entry)
                total -= size


def _fill(entry: Path, make: Callable[[Path], None]) -> None:
    remove_tree(content := entry / "content")  # what a crash left
    content.mkdir()
    try:
        make(content)
    except BaseException:
        remove_tree(content)
        raise
    # Like `remove_tree`, it follows no link and minds no depth.
    du = subprocess.run(["du", "-sk", "--", content], env={"PATH": os.defpath}, capture_output=True)
    (entry / "measured").write_text(str(1024 * int(du.stdout.partition(b"\t")[0] or 0)))
    (entry / "measured").rename(entry / _SIZE)


def _last_use_and_size(entry: Path) -> tuple[float, int]:
    try:
        return (entry / _SIZE).stat().st_mtime, int((entry / _SIZE).read_text())
    except (OSError, ValueError):
        return 0, 0  # abandoned, unless someone holds it


@contextmanager
def _making(entry: Path) -> Iterator[None]:
    with (entry / "making").open("a") as file:
        lock_one_of([file])
        yield


@contextmanager
def _held(entry: Path) -> Iterator[None]:
    with ExitStack() as stack:
        while True:
            with suppress(FileNotFoundError):  # evicted just now
                with suppress(FileExistsError):
                    entry.mkdir()
                stack.enter_context(_locked(entry, fcntl.LOCK_SH))
                break
        yield


@contextmanager
def _locked(folder: Path, how: int) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, how)
        if not os.path.samestat(os.fstat(descriptor), folder.stat()):
            raise FileNotFoundError(folder)
        yield
    finally:
        os.close(descriptor)
