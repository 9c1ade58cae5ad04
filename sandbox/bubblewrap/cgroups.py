"""Has the kernel limit a command's memory and processes, in a cgroup beneath our own.

Version 2 seldom allows that: only the root cgroup may both hold processes and pass `memory` on.
"""

import os
import secrets
from contextlib import suppress
from pathlib import Path
from typing import Self

from msgspec import Struct

from sandbox.interface import Exceeded, Limits

_PREFIX = "cypherfix"


class ParentCgroups(Struct, frozen=True):
    """Our own cgroup for each controller. In version 2 they are one folder."""

    version: int
    memory: Path
    pids: Path


class Cgroup:
    def __init__(self, parents: ParentCgroups, limits: Limits) -> None:
        name = f"{_PREFIX}-{os.getpid()}-{secrets.token_hex(4)}"
        self._version = parents.version
        self._memory = parents.memory / name
        self._pids = parents.pids / name
        self._folders = {self._memory, self._pids}
        self._limits = limits

    def __enter__(self) -> Self:
        try:
            for folder in self._folders:
                folder.mkdir()
            self._set_limits()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for folder in self._folders:
            with suppress(OSError):  # What stays is swept once we are gone.
                folder.rmdir()

    def admit(self, pid: int) -> None:
        for folder in self._folders:
            (folder / "cgroup.procs").write_text(str(pid))

    def exceeded(self) -> Exceeded | None:
        events = "memory.oom_control" if self._version == 1 else "memory.events"
        if _count(self._memory / events, "oom_kill"):
            return Exceeded.MEMORY
        if _count(self._pids / "pids.events", "max"):
            return Exceeded.PROCESSES
        return None

    def _set_limits(self) -> None:
        most = str(self._limits.memory_bytes)
        if self._version == 1:
            memory, swap, most_swap = "memory.limit_in_bytes", "memory.memsw.limit_in_bytes", most
        else:
            memory, swap, most_swap = "memory.max", "memory.swap.max", "0"
        (self._memory / memory).write_text(most)
        if (self._memory / swap).exists():
            (self._memory / swap).write_text(most_swap)
        (self._pids / "pids.max").write_text(str(self._limits.processes))


def usable_parents() -> ParentCgroups | None:
    """Where we may make cgroups, if anywhere. Sweeps up those of owners that were killed."""
    try:
        parents = own_cgroups(Path("/proc/self"))
        if parents:
            _sweep(parents)
            with Cgroup(parents, Limits()) as trial:
                trial.exceeded()
    except OSError:
        return None
    return parents


def own_cgroups(process: Path) -> ParentCgroups | None:
    """The cgroups of a process (its folder in /proc) whose children have both controllers."""
    member: dict[str, Path] = {}
    for line in (process / "cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        member |= dict.fromkeys(controllers.split(","), Path(path))
    own = {}
    for line in os.fsdecode((process / "mountinfo").read_bytes()).splitlines():
        fields = line.split(" ")
        root, mounted, kind, options = fields[3], fields[4], fields[-3], fields[-1]
        for controller in {"cgroup": options.split(","), "cgroup2": [""]}.get(kind, []):
            if controller in member and member[controller].is_relative_to(root):
                own[controller] = mounted / member[controller].relative_to(root)
    if "memory" in own and "pids" in own:
        return ParentCgroups(1, own["memory"], own["pids"])
    if unified := own.get(""):
        delegated = (unified / "cgroup.subtree_control").read_text().split()
        if "memory" in delegated and "pids" in delegated:
            return ParentCgroups(2, unified, unified)
    return None


def _sweep(parents: ParentCgroups) -> None:
    for parent in {parents.memory, parents.pids}:
        for folder in parent.glob(f"{_PREFIX}-*-*"):
            if not Path("/proc", folder.name.split("-")[1]).exists():
                with suppress(OSError):  # The kernel refuses while a process is in it.
                    folder.rmdir()


def _count(events: Path, name: str) -> int:
    counts = dict(line.split() for line in events.read_text().splitlines())
    return int(counts.get(name, 0))
