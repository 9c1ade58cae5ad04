"""Limits what a sandbox's commands write. Quotas need root, so this measures and stops."""

import os
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from sandbox.folders import run_utility
from sandbox.interface import CommandResult, Exceeded, Limits, SandboxSetup

_MEASURE_SECONDS = 60


class DiskLimit:
    """A sandbox may add `Limits.disk_bytes`, and never more than it leaves free.

    So any number of sandboxes that write without end stop before the disk is full.
    """

    def __init__(self, checkout: Path, private: Path, setup: SandboxSetup, limits: Limits) -> None:
        self._folders = [checkout, private, *(m.source for m in setup.mounts if m.writable)]
        self._start_mark = private / "command-started"
        self._most = limits.disk_bytes
        self._at_first = self._size() or 0
        self._plan_next(free := self._free(), min(self._most, free))

    def start_command(self) -> None:
        self._start_mark.touch()

    def exceeded(self, unnamed: Callable[[], int] = lambda: 0) -> Exceeded | None:
        """`unnamed` measures open files without a name, such as pytest's captured output."""
        if self._free() > self._due_at_free and time.monotonic() < self._due_at_time:
            return None
        began, free = time.monotonic(), self._free()
        if (size := self._size()) is None:
            return Exceeded.DISK
        added = size - self._at_first + unnamed()
        room = min(self._most, free) - added
        self._plan_next(free, room, took=time.monotonic() - began)
        return Exceeded.DISK if room < 0 else None

    def end_command(self, ran: CommandResult) -> CommandResult:
        """Past the limit, the files that the command wrote to are removed: others need the room."""
        if ran.exceeded is not Exceeded.DISK and not self.exceeded():
            return ran
        self._run("find", *self._folders, "-type", "f", "-cnewer", self._start_mark, "-delete")
        return replace(ran, exceeded=Exceeded.DISK)

    def _plan_next(self, free: int, room: int, took: float = 0) -> None:
        # Each byte written also takes one from what is free. The clock is there because others
        # may free as much as this sandbox writes.
        self._due_at_free = free - room // 2
        self._due_at_time = time.monotonic() + max(1, 20 * took)

    def _free(self) -> int:
        return shutil.disk_usage(self._start_mark.parent).free

    def _size(self) -> int | None:
        """Returns the bytes in use, or None when there are too many files to count."""
        lines = self._run("du", "-skc", *self._folders)
        return int(lines[-1].split()[0]) * 1024 if lines else None

    @staticmethod
    def _run(*command: str | Path) -> list[bytes]:
        """Files come and go under these programs, so their complaints mean nothing."""
        with suppress(subprocess.TimeoutExpired):
            return run_utility(*command, seconds=_MEASURE_SECONDS).stdout.splitlines()
        return []


def unnamed_bytes(proc: Path) -> int:
    """The size of the files without a name that the processes in this /proc hold open."""
    sizes = {}
    with suppress(OSError):  # The sandbox is ending.
        for file in (file for process in proc.glob("[0-9]*") for file in _open_files(process)):
            if not file.st_nlink:
                sizes[file.st_ino] = file.st_blocks * 512
    return sum(sizes.values())


def _open_files(process: Path) -> Iterator[os.stat_result]:
    with suppress(OSError):
        for descriptor in (process / "fd").iterdir():
            with suppress(OSError):
                yield descriptor.stat()
