"""Finds the program that a name on PATH stands for, behind any version manager's shim."""

import os
import shutil
import subprocess
from pathlib import Path

from sandbox.installations import VENV, exists, real

_SHIM_SECONDS = 10
_SHIM_BINARIES = {"rustup": "rustup", "mise": "mise", "volta-shim": "volta"}


def path_folders() -> list[Path]:
    """PATH, without the entries that depend on the current folder."""
    return [Path(entry) for entry in os.get_exec_path() if Path(entry).is_absolute()]


def trusted_folders(venv: Path | None = None) -> list[Path]:
    """The folders on PATH whose programs may run on the host: none in a virtual environment."""
    return [
        folder
        for folder in path_folders()
        if not exists(folder.parent / VENV.marker)
        and not (venv and real(folder).is_relative_to(real(venv)))
    ]


def find_program(name: str, folders: list[Path]) -> Path | None:
    """The first `name` in `folders` that is a program, or a shim with a program behind it."""
    for folder in folders:
        found = folder / name
        if not (os.access(found, os.X_OK) and found.is_file()):
            continue
        if not _is_shim(found):
            return found
        if (owner := _owner(found, folders)) and (behind := _ask(owner, name, folders)):
            return behind
    return None


def _is_shim(program: Path) -> bool:
    return program.parent.name == "shims" or _shim_binary(program) is not None


def _shim_binary(program: Path) -> Path | None:
    """The version manager that is installed under this program's name, by a soft or a hard link."""
    target = real(program)
    if target.name in _SHIM_BINARIES:
        return target.with_name(_SHIM_BINARIES[target.name])
    rustup = program.with_name("rustup")
    return rustup if rustup.exists() and rustup.samefile(program) else None


def _owner(shim: Path, folders: list[Path]) -> Path | None:
    if binary := _shim_binary(shim):
        return binary
    root = shim.parent.parent
    name = root.name.lstrip(".")  # ~/.pyenv/shims belongs to pyenv, ~/.asdf/shims to asdf.
    found = shutil.which(name, path=_search_path([root / "bin", *folders]))
    return Path(found) if found else None


def _search_path(folders: list[Path]) -> str:
    return os.pathsep.join(map(str, folders))


def _ask(owner: Path, name: str, folders: list[Path]) -> Path | None:
    # From the root folder, so that no repository's version file or hook has a say.
    neutral = {"PWD": "/", "PYENV_DIR": "/", "PATH": _search_path(folders)}
    env = {**os.environ, **neutral, "RUSTUP_AUTO_INSTALL": "0"}
    try:
        answer = subprocess.check_output(
            [owner, "which", name],
            cwd="/",
            env=env,
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=_SHIM_SECONDS,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    program = Path(os.fsdecode(answer).strip())
    return program if program.is_absolute() and program.is_file() else None
