"""Who acts in a container, and how the files of a CypherFix that runs as root become theirs."""

import os
import subprocess
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct


class User(Struct, frozen=True):
    id: int
    group: int

    def __str__(self) -> str:
        return f"{self.id}:{self.group}"


# From a range that neither distributions nor systemd give out.
KEEPER = User(60600, 60600)
_IN_PLACE_OF_ROOT = User(60601, 60601)


def command_user() -> User:
    return User(os.geteuid(), os.getegid()) if os.geteuid() else _IN_PLACE_OF_ROOT


def hand_over(checkout: Path, folders: Iterable[Path]) -> None:
    """Gives the commands what root has written since the last one. Root loses nothing by it."""
    if os.geteuid():
        return
    # Git wants to own its folder. Its objects are hard links to a mirror's, and stay root's.
    for path in (checkout, checkout / ".git"):
        if os.path.lexists(path):
            os.lchown(path, _IN_PLACE_OF_ROOT.id, _IN_PLACE_OF_ROOT.group)
    files = (path for path in checkout.iterdir() if path.name != ".git")
    # It follows no link, at any depth. A file that it misses is one that a command will name.
    subprocess.run(
        ["chown", "-hR", "--from=0", str(_IN_PLACE_OF_ROOT), "--", *files, *folders],
        env={"PATH": os.defpath},
        stdin=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
