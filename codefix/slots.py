"""Lets a machine run only as many builds and tests at once as it has cores, for all campaigns."""

import fcntl
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import cycle
from pathlib import Path, PurePosixPath

from sandbox.interface import Ran, Sandbox

SLOTS = max(2, len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 2)
POLL_SECONDS = 0.01


class Slotted:
    """A sandbox whose commands wait for a slot. Their time limit starts when they have one."""

    def __init__(self, sandbox: Sandbox, folder: Path) -> None:
        self._sandbox = sandbox
        self._folder = folder

    @property
    def scratch(self) -> Path:
        return self._sandbox.scratch

    def run(
        self,
        command: Sequence[str],
        *,
        cwd: str = ".",
        env: Mapping[str, str] | None = None,
        seconds: float | None = None,
    ) -> Ran:
        with slot(self._folder):
            return self._sandbox.run(command, cwd=cwd, env=env, seconds=seconds)

    def collect(self, path: PurePosixPath) -> bytes | None:
        return self._sandbox.collect(path)


@contextmanager
def slot(folder: Path) -> Iterator[None]:
    """Slots are file locks, which the system frees when their holder dies."""
    folder.mkdir(exist_ok=True)
    with ExitStack() as files:
        slots = [files.enter_context((folder / str(number)).open("a")) for number in range(SLOTS)]
        # Only the first in line looks for a free one. The rest sleep in the kernel.
        with (folder / "line").open("a") as line:
            fcntl.flock(line, fcntl.LOCK_EX)
            for file in cycle(slots):
                with suppress(BlockingIOError):
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                if file is slots[-1]:
                    time.sleep(POLL_SECONDS)
        yield
