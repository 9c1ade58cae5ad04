"""Tells which files belong to an installed program, by looking and without running it."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import Struct

# A prefix is never shown whole: its etc/, envs/ and dot files are where credentials are kept.
USUAL_PARTS = ("bin", "sbin", "lib", "lib32", "lib64", "libexec", "include", "share")
_MOST_LINKS = 40


class InstallLayout(Struct, frozen=True):
    """How a tool lies below its prefix, as glob patterns.

    Only a real installation has the `marker`. In a prefix that also holds the user's other files,
    only `own` is the tool's; in any other, so are the usual parts and `more`.
    """

    marker: str
    own: tuple[str, ...] = ()
    more: tuple[str, ...] = ()


PYTHON = InstallLayout(
    "lib*/py*3*/os.py",
    own=("lib*/python3*", "lib*/libpython3*", "include/python3*"),
    more=("ssl", "*-conda-linux-gnu"),
)
NODE = InstallLayout("lib/node_modules", own=("lib/node_modules", "include/node"))
NPM = InstallLayout("bin/npm-cli.js", more=("node_modules", "package.json", "index.js"))
GO = InstallLayout("pkg/tool", more=("pkg", "src", "go.env", "VERSION"))
RUST = InstallLayout("lib/rustlib", own=("lib/rustlib", "lib/librustc_driver*", "lib/libLLVM*"))
JAVA = InstallLayout("release", more=("release", "conf", "jmods", "jre"))
MAVEN = InstallLayout("bin/m2.conf", more=("boot", "conf/logging"))
GRADLE = InstallLayout("lib/gradle-launcher-*.jar")
GIT = InstallLayout("libexec/git-core", own=("libexec/git-core", "share/git-core"))
MAKE = InstallLayout("include/gnumake.h")
VENV = InstallLayout("pyvenv.cfg", more=("pyvenv.cfg",))


def real(path: Path) -> Path:
    """Unlike `Path.resolve`, this does not raise on a loop of links."""
    return Path(os.path.realpath(path))


def exists(path: Path) -> bool:
    """Unlike `Path.exists`, this does not raise on a folder that we may not enter."""
    return os.access(path, os.F_OK)


def matches(folder: Path, pattern: str) -> list[Path]:
    return sorted(filter(exists, folder.glob(pattern))) if exists(folder) else []


def is_installed(prefix: Path, layout: InstallLayout) -> bool:
    return bool(matches(prefix, layout.marker))


def is_shared(folder: Path) -> bool:
    """Whether a folder holds the user's own files, whatever else is installed in it."""
    home = real(Path.home())
    return home.is_relative_to(folder) or folder == real(home / ".local")


def parts(prefix: Path, layout: InstallLayout) -> list[Path]:
    """The files and folders of the installation at `prefix`, which is a real path."""
    patterns = layout.own if is_shared(prefix) else (*USUAL_PARTS, *layout.more)
    found = [part for pattern in patterns for part in matches(prefix, pattern)]
    # A part may be a link to another, as lib64 is to lib, but not to anything else.
    return [part for part in found if real(part) in found or is_below(real(part), found)]


def links_to(path: Path) -> Iterator[tuple[Path, str]]:
    """Every symbolic link on the way to a path, with its target."""
    reached, ahead = Path("/"), list(path.parts)
    followed = 0
    while ahead and followed < _MOST_LINKS:
        step = Path(os.path.normpath(reached / ahead.pop(0)))
        if step.is_symlink():
            target = step.readlink()
            yield step, str(target)
            ahead[:0] = target.parts
            followed += 1
        else:
            reached = step


def is_below(path: Path, folders: Iterable[Path]) -> bool:
    return not set(folders).isdisjoint(path.parents)
