"""Reads from and removes folders that repository code has written to."""

import os
import stat
import subprocess
from contextlib import ExitStack
from pathlib import Path, PurePosixPath

from cypherfix_core.errors import CypherFixError
from sandbox.interface import CHECKOUT, SandboxSetup


def remove_tree(path: Path) -> None:
    """Removes a folder if it is there, however deep or unreadable a command left it."""
    # shutil.rmtree recurses, so a deep enough tree defeats it. Neither program follows a link.
    if not run_utility("rm", "-rf", "--", path).returncode:
        return
    run_utility("chmod", "-R", "u+rwX", "--", path)
    if (removal := run_utility("rm", "-rf", "--", path)).returncode:
        complaint = os.fsdecode(removal.stderr[:300]).partition("\n")[0]
        raise CypherFixError(f"{path}: could not be removed ({complaint}); remove it by hand")


def read_below(folder: Path, relative: PurePosixPath, most: int) -> bytes | None:
    """Reads a regular file of at most `most` bytes, following no link on the way to it."""
    if ".." in relative.parts:
        return None
    with ExitStack() as stack:
        try:
            descriptor = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            for name in relative.parts:
                # Without O_NONBLOCK, opening a named pipe would wait for ever.
                flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
                descriptor = os.open(name, flags, dir_fd=descriptor)
                stack.callback(os.close, descriptor)
        except OSError:
            return None
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode) or status.st_size > most:
            return None
        with open(descriptor, "rb", closefd=False) as file:
            return file.read(status.st_size)


def write_below(folder: Path, relative: PurePosixPath, content: bytes) -> None:
    """Writes a regular file, whatever a command put on the way to it. No command may be running."""
    if relative.name == "..":
        raise ValueError(f"{relative} is not below the folder")
    make_folder_below(folder, relative.parent)
    file = folder / relative
    if file.is_symlink() or (file.exists() and not file.is_file()):
        remove_tree(file)
    file.write_bytes(content)


def make_folder_below(folder: Path, relative: PurePosixPath) -> None:
    """Makes a real folder, in place of any link or file on the way. No command may be running."""
    if relative.is_absolute() or ".." in relative.parts:
        raise ValueError(f"{relative} is not below the folder")
    for name in relative.parts:
        if (folder := folder / name).is_symlink() or not folder.is_dir():
            folder.unlink(missing_ok=True)
            folder.mkdir()


def copy_below(source: Path, folder: Path, relative: PurePosixPath) -> None:
    """Puts a copy of a folder in place of whatever is there. No command may be running.

    Links are copied as links. If the copy fails, nothing is there.
    """
    make_folder_below(folder, relative)
    remove_tree(target := folder / relative)
    if run_utility("cp", "-a", "--", source, target).returncode:
        remove_tree(target)


def move_from_below(folder: Path, relative: PurePosixPath, target: Path) -> None:
    """Takes a folder away, or an empty one if a link is on the way. No command may be running."""
    make_folder_below(folder, relative)
    if run_utility("mv", "--", folder / relative, target).returncode:
        remove_tree(target)


def make_mount_points(checkout: Path, setup: SandboxSetup) -> None:
    """Clears the way for mounts in a checkout: a back end refuses a link or a file there."""
    for mount in setup.mounts:
        if mount.target.is_relative_to(CHECKOUT) and mount.source.is_dir():
            make_folder_below(checkout, mount.target.relative_to(CHECKOUT))


def run_utility(
    *command: str | Path, seconds: float | None = None
) -> subprocess.CompletedProcess[bytes]:
    """Runs one of the system's own file utilities, with none of our environment."""
    env, stdin = {"PATH": os.defpath}, subprocess.DEVNULL
    return subprocess.run(command, env=env, stdin=stdin, capture_output=True, timeout=seconds)
