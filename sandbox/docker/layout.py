"""Sets up the user, the files and the environment of a command in a container."""

import os
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from docker import types
from msgspec import Struct

from sandbox.folders import run_utility
from sandbox.interface import SCRATCH, Mount, SandboxSetup
from sandbox.mounts import HOME, PROGRAMS, etc_files, standard_mounts
from sandbox.toolchain import Toolchain

# Last on PATH, for the many images that have only `python3`.
_PYTHON = PROGRAMS / "python"


class User(Struct, frozen=True):
    id: int
    group: int

    def __str__(self) -> str:
        return f"{self.id}:{self.group}"


# From a range that neither distributions nor systemd give out.
MONITOR = User(60600, 60600)
_IN_PLACE_OF_ROOT = User(60601, 60601)


def command_user() -> User:
    return User(os.geteuid(), os.getegid()) if os.geteuid() else _IN_PLACE_OF_ROOT


def chown_for_commands(checkout: Path, folders: Iterable[Path]) -> None:
    """When we run as root, gives the commands' user the files that root has written."""
    if os.geteuid():
        return
    # Git wants to own its folder. Its objects are hard links to a mirror's, and stay root's.
    for path in (checkout, checkout / ".git"):
        if os.path.lexists(path):
            os.lchown(path, _IN_PLACE_OF_ROOT.id, _IN_PLACE_OF_ROOT.group)
    files = (path for path in checkout.iterdir() if path.name != ".git")
    # It follows no link, at any depth. A file that it misses is one that a command will name.
    run_utility("chown", "-hR", "--from=0", str(_IN_PLACE_OF_ROOT), "--", *files, *folders)


def environment(toolchain: Toolchain, setup: SandboxSetup) -> dict[str, str]:
    return {
        "LANG": "C.UTF-8",
        **toolchain.env,
        "PATH": ":".join(map(str, (*setup.path, *toolchain.path, PROGRAMS))),
        "HOME": str(HOME),
        "TMPDIR": str(SCRATCH),
        **setup.env,
    }


class ContainerLayout:
    def __init__(self, checkout: Path, private: Path, setup: SandboxSetup) -> None:
        """Fills the sandbox's private folder."""
        self._checkout = checkout
        self._mounts = standard_mounts(checkout, private)
        for inside, text in _own_files().items():
            (file := private / inside.name).write_text(text)
            file.chmod(0o755 if inside == _PYTHON else 0o644)
            self._mounts.append(Mount(file, inside))
        self._mounts += setup.mounts

    def mounts(self) -> list[types.Mount]:
        """Returns the mounts of a container that is about to start. Call `check_mounts` first."""
        for mount in self._mounts:
            self._make_mount_point(mount)
        return [
            types.Mount(str(mount.target), str(mount.source), "bind", not mount.writable)
            for mount in self._mounts
        ]

    def chown_for_commands(self) -> None:
        writable = {mount.source for mount in self._mounts if mount.writable}
        chown_for_commands(self._checkout, writable - {self._checkout})

    def _make_mount_point(self, mount: Mount) -> None:
        """Creates the mount point ahead of the engine, which would create it as root."""
        around = [other for other in self._mounts if other.target in mount.target.parents]
        if not around:
            return
        nearest = max(around, key=lambda other: len(other.target.parts))
        way = nearest.source / mount.target.relative_to(nearest.target)
        if nearest.writable and not way.exists():
            way.parent.mkdir(parents=True, exist_ok=True)
            make = way.mkdir if mount.source.is_dir() else way.touch
            make()


def _own_files() -> dict[PurePosixPath, str]:
    user, etc = command_user(), PurePosixPath("/etc")
    return {
        **{etc / name: text for name, text in etc_files(user.id, user.group).items()},
        etc / "resolv.conf": "",  # The engine would copy the host's.
        _PYTHON: '#!/bin/sh\nexec python3 "$@"\n',
    }
