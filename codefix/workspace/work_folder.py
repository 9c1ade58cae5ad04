"""A command's scratch folder, which is gone afterwards even if the command is killed."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from sandbox.folders import remove_tree


@contextmanager
def work_folder(parent: Path) -> Iterator[Path]:
    parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    _sweep(parent)
    try:
        with _owning(parent / uuid.uuid4().hex[:12]) as folder:
            folder.mkdir()
            yield folder
    finally:
        _sweep(parent)


def _sweep(parent: Path) -> None:
    for lock in parent.glob("*.lock"):
        # A lock that can be taken belongs to a process that has died.
        if lock.with_suffix("").exists():
            with suppress(Timeout), _owning(lock.with_suffix("")):
                pass


@contextmanager
def _owning(folder: Path) -> Iterator[Path]:
    lock = folder.with_suffix(".lock")
    with FileLock(lock, blocking=False, thread_local=False):
        try:
            yield folder
        finally:
            remove_tree(folder)
            lock.unlink(missing_ok=True)
