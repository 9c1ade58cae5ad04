"""Checks that a mount will land where it is meant to."""

from collections.abc import Sequence
from pathlib import Path

from sandbox.interface import CHECKOUT, FITTED, Mount, SandboxError


def check_mounts(checkout: Path, mounts: Sequence[Mount]) -> None:
    """Call it before each command: the last one may have put a link on the way to a target.

    Whatever makes the mount points would follow that link, with the host's files in view.
    """
    around = {CHECKOUT: checkout} | {mount.target: mount.source for mount in mounts}
    for mount in mounts:
        target = mount.target
        if ".." in target.parts or {CHECKOUT, FITTED}.isdisjoint(target.parents):
            raise ValueError(f"{target} is not below {CHECKOUT} or {FITTED}")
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
