"""Watches a command's memory and processes where no cgroup can limit them.

It does not see memory in kernel buffers or in files on a tmpfs.
"""

import os
import re
import resource
from contextlib import suppress
from pathlib import Path

from sandbox.interface import Exceeded, Limits

_THREADS = re.compile(rb"^Threads:\s+(\d+)", re.MULTILINE)
_RESIDENT_KB = re.compile(rb"^(?:RssAnon|RssShmem|VmSwap):\s+(\d+)", re.MULTILINE)
_SHARE_KB = re.compile(rb"^(?:Pss_Anon|Pss_Shmem|SwapPss):\s+(\d+)", re.MULTILINE)


class Watchdog:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits

    def admit(self, pid: int) -> None:
        # The sandbox's own /proc lists all its processes and no others, whoever their parent is.
        self._proc = Path(f"/proc/{pid}/root/proc")
        (self._proc / "1/status").read_bytes()  # Fail now, rather than watch blind.
        # Two backstops for what happens between looks. Either may be forbidden to us.
        with suppress(OSError):
            Path(f"/proc/{pid}/oom_score_adj").write_text("1000")
        if _counts_processes_per_namespace():
            with suppress(OSError, ValueError):
                resource.prlimit(pid, resource.RLIMIT_NPROC, (2 * self._limits.processes,) * 2)

    def exceeded(self) -> Exceeded | None:
        try:
            processes = [path for path in self._proc.iterdir() if path.name.isdigit()]
        except (FileNotFoundError, ProcessLookupError, PermissionError):
            return None  # The sandbox is ending.
        if len(processes) > self._limits.processes:
            return Exceeded.PROCESSES
        statuses = b"".join(_read(process / "status") for process in processes)
        if _total(_THREADS, statuses) > self._limits.processes:
            return Exceeded.PROCESSES
        most_kb = self._limits.memory_bytes / 1024
        if _total(_RESIDENT_KB, statuses) <= most_kb:
            return None
        # Forks share pages. Counting each page once is slow, so it only confirms.
        return Exceeded.MEMORY if sum(map(_share_kb, processes)) > most_kb else None


def _share_kb(process: Path) -> int:
    rollup = _read(process / "smaps_rollup")
    if b"Pss_Anon" in rollup:
        return _total(_SHARE_KB, rollup)
    return _total(_RESIDENT_KB, _read(process / "status"))


def _counts_processes_per_namespace() -> bool:
    """Before Linux 5.14, RLIMIT_NPROC counted the user's processes on the whole host."""
    return [int(number) for number in re.findall(r"\d+", os.uname().release)[:2]] >= [5, 14]


def _total(field: re.Pattern[bytes], text: bytes) -> int:
    return sum(map(int, field.findall(text)))


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:
        return b""
