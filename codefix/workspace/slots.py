"""Lets a machine run about as many builds and tests at once as it has cores, for all campaigns."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath

from cypherfix_core.records.findings import fingerprint
from cypherfix_core.waiting import waiting
from sandbox.cancellation import lock_one_of
from sandbox.interface import CommandResult, Sandbox

SLOTS = max(2, len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 2)
SPARE_SLOTS = 3  # a slow command mostly waits for the network, and leaves its core idle
POLL_SECONDS = 0.01


class QueuedSandbox:
    """A sandbox whose commands wait for a slot. Their time limit starts when they have one."""

    def __init__(self, sandbox: Sandbox, folder: Path, repository: str) -> None:
        self._sandbox = sandbox
        self._folder = folder
        self._repository = repository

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
    ) -> CommandResult:
        with slot(self._folder, self._repository):
            return self._sandbox.run(command, cwd=cwd, env=env, seconds=seconds)

    def collect(self, path: PurePosixPath) -> bytes | None:
        return self._sandbox.collect(path)


@contextmanager
def slot(folder: Path, repository: str) -> Iterator[None]:
    """One repository cannot take the spare slots, so its slow install holds up no other."""
    with (
        _one_of(folder / "repositories" / fingerprint(repository), SLOTS),
        _one_of(folder, SLOTS + SPARE_SLOTS),
    ):
        yield


@contextmanager
def _one_of(folder: Path, slots: int) -> Iterator[None]:
    """Slots are file locks, which the system frees when their holder dies."""
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        files = [stack.enter_context((folder / str(number)).open("a")) for number in range(slots)]
        # Only the first in line looks often.
        with waiting("a build slot"), (folder / "line").open("a") as line:
            lock_one_of([line])
            lock_one_of(files, every=POLL_SECONDS)
        yield
