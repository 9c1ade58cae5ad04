"""Reads from and removes folders that repository code has written to."""

import os
import stat
import subprocess
from contextlib import ExitStack
from pathlib import Path, PurePosixPath

from cypherfix_core.errors import CypherFixError
from sandbox.interface import CHECKOUT, SCRATCH, Fittings


def remove_tree(path: Path) -> None:
    """Removes a folder if it is there, however deep or unreadable a command left it."""
    # shutil.rmtree recurses, so a deep enough tree defeats it. Neither program follows a link.
    if _run(["rm", "-rf"], path) is None:
        return
    _run(["chmod", "-R", "u+rwX"], path)
    if (complaint := _run(["rm", "-rf"], path)) is not None:
        raise CypherFixError(f"{path}: could not be removed ({complaint}); remove it by hand")


def working_folder(cwd: str) -> PurePosixPath:
    """As a command sees it."""
    folder = CHECKOUT / cwd
    if ".." in folder.parts or not folder.is_relative_to(CHECKOUT):
        raise ValueError(f"{cwd} is not below the checkout")
    return folder


def read_left(path: PurePosixPath, checkout: Path, scratch: Path, most: int) -> bytes | None:
    """`Sandbox.collect`, for a sandbox that has these two folders of the host."""
    for inside, outside in ((CHECKOUT, checkout), (SCRATCH, scratch)):
        if path.is_relative_to(inside):
            return read_below(outside, path.relative_to(inside), most)
    return None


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


def make_mount_points(checkout: Path, fittings: Fittings) -> None:
    """Clears the way for mounts in a checkout: a back end refuses a link or a file there."""
    for mount in fittings.mounts:
        if mount.target.is_relative_to(CHECKOUT) and mount.source.is_dir():
            make_folder_below(checkout, mount.target.relative_to(CHECKOUT))


def _run(program: list[str], path: Path) -> str | None:
    """The start of the program's complaint, or None if it succeeded."""
    done = subprocess.run(
        [*program, "--", path],
        env={"PATH": os.defpath},
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    return os.fsdecode(done.stderr[:300]).partition("\n")[0] if done.returncode else None
