"""The folders and files that every sandbox gets, and the check that mounts land where meant."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from sandbox.interface import CHECKOUT, MOUNTS, SCRATCH, Mount, SandboxError

HOSTNAME = "sandbox"
HOME = PurePosixPath("/home/sandbox")
PROGRAMS = PurePosixPath("/run/toolchain")

_SHARED_MEMORY = PurePosixPath("/dev/shm")


def standard_mounts(checkout: Path, private: Path) -> list[Mount]:
    """The checkout, and folders that this makes in the sandbox's private one."""
    mounts = [Mount(checkout, CHECKOUT, writable=True)]
    if (git := checkout / ".git").exists() and not git.is_symlink():
        mounts.append(Mount(git, CHECKOUT / ".git"))
    for folder, inside in (
        (scratch_in(private), SCRATCH),
        (private / "home", HOME),
        (private / "shm", _SHARED_MEMORY),
    ):
        folder.mkdir()
        mounts.append(Mount(folder, inside, writable=True))
    return mounts


def scratch_in(private: Path) -> Path:
    return private / "tmp"


def etc_files(user: int, group: int) -> dict[str, str]:
    """The text of each file, by its name in /etc."""
    return {
        "passwd": f"sandbox:x:{user}:{group}::{HOME}:/bin/sh\n",
        "group": f"sandbox:x:{group}:\n",
        "hosts": f"127.0.0.1 localhost {HOSTNAME}\n::1 localhost\n",
    }


def check_mounts(checkout: Path, mounts: Sequence[Mount]) -> None:
    """Call it before each command: the last one may have put a link on the way to a target.

    Whatever makes the mount points would follow that link, with the host's files in view.
    """
    around = {CHECKOUT: checkout} | {mount.target: mount.source for mount in mounts}
    for mount in mounts:
        target = mount.target
        if ".." in target.parts or {CHECKOUT, MOUNTS}.isdisjoint(target.parents):
            raise ValueError(f"{target} is not below {CHECKOUT} or {MOUNTS}")
        if mount.source.is_symlink():
            raise SandboxError(f"sandbox: what was installed for {target} is a link, not a folder")
        if (inside := next((above for above in target.parents if above in around), None)) is None:
            continue
        way = around[inside]
        for name in target.relative_to(inside).parts:
            way, inside = way / name, inside / name
            if obstacle := _obstacle(way):
                raise SandboxError(
                    f"sandbox: {inside} is {obstacle}, so {target} cannot be mounted; "
                    "remove it, or make it a plain folder"
                )


def _obstacle(path: Path) -> str | None:
    try:
        if path.is_symlink():
            return "a link"
        return "a file" if path.exists() and not path.is_dir() else None
    except OSError:
        return "not readable"
