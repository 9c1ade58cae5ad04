"""The `Sandbox` that runs each of its commands under bubblewrap."""

import functools
import stat
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path, PurePosixPath
from typing import Self

from sandbox.backend import Backend
from sandbox.bubblewrap import layout, remedies
from sandbox.bubblewrap.cgroups import Cgroup, usable_parents
from sandbox.bubblewrap.command import Limiter, run_command
from sandbox.bubblewrap.watchdog import Watchdog
from sandbox.disk import DiskLimit
from sandbox.folders import remove_tree
from sandbox.interface import CommandResult
from sandbox.mounts import HOSTNAME
from sandbox.programs import find_program, trusted_folders
from sandbox.watching import Output

# --die-with-parent fires when the thread that started bwrap ends. That is safe here, because the
# thread stays in `run` for as long as the command lives.
_ISOLATION = (
    *("--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--hostname", HOSTNAME),
    *("--uid", str(layout.USER_ID), "--gid", str(layout.USER_ID)),
    *("--new-session", "--die-with-parent"),
)


class Bubblewrap(Backend):
    """A `Sandbox` while it is entered. Every command gets new namespaces over the same folders."""

    wants_cgroups = True  # else the watchdog keeps the limits, even where a cgroup could

    def __enter__(self) -> Self:
        if (bwrap := find_program("bwrap", trusted_folders())) is None:
            raise remedies.not_installed()
        self._cgroups = usable_parents() if self.wants_cgroups else None
        self._private = Path(tempfile.mkdtemp(prefix="sandbox-", dir=self._checkout.parent))
        try:
            mounts = layout.lay_out(self._checkout, self._private, self._toolchain, self._setup)
            self._bwrap = [str(bwrap), *_ISOLATION, *_optional_isolation(bwrap), *mounts]
            self._disk = DiskLimit(self._checkout, self._private, self._setup, self._limits)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        remove_tree(self._private)

    def _run(
        self, command: Sequence[str], folder: PurePosixPath, env: Mapping[str, str], seconds: float
    ) -> CommandResult:
        bwrap = list(self._bwrap)
        env = {**layout.environment(self._toolchain, self._setup), **env}
        for name, value in env.items():
            bwrap += ["--setenv", name, value]
        output = Output(self._limits.output_bytes)
        try:
            self._disk.start_command()
            with self._limiter() as limiter:
                ran = run_command(bwrap, folder, command, limiter, self._disk, output, seconds)
        except OSError as error:
            raise remedies.would_not_start(str(error)) from error
        return self._disk.end_command(ran)

    def _limiter(self) -> AbstractContextManager[Limiter]:
        if self._cgroups:
            return Cgroup(self._cgroups, self._limits)
        return nullcontext(Watchdog(self._limits))


@functools.cache
def _optional_isolation(program: Path) -> tuple[str, ...]:
    """Nested user namespaces can be forbidden since bubblewrap 0.8, unless it is setuid."""
    usage = subprocess.run([program, "--help"], capture_output=True, env={}, timeout=30).stdout
    setuid = program.stat().st_mode & stat.S_ISUID
    return ("--disable-userns",) if b"--disable-userns" in usage and not setuid else ()
