"""Finds the host's compilers and interpreters, and the least that a sandbox must see of them."""

import os
import re
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from cypherfix_core.errors import InputError
from sandbox import installations
from sandbox.installations import PYTHON, VENV, InstallLayout, exists, is_installed, is_shared, real
from sandbox.programs import find_program, path_folders, trusted_folders

_TOOLS = {
    "node": installations.NODE,
    "npm": installations.NPM,
    "npx": installations.NPM,  # or the script of that name in npm's own folder would run
    "go": installations.GO,
    "cargo": installations.RUST,
    "rustc": installations.RUST,
    "java": installations.JAVA,
    "mvn": installations.MAVEN,
    "gradle": installations.GRADLE,
    "git": installations.GIT,
    "make": installations.MAKE,
}
_PYTHON_NAMES = ("python3", "python")
PROGRAM_NAMES = ("python3", *_TOOLS)
_CREDENTIAL_FILES = ("conf/settings.xml", "npmrc", "lib/node_modules/npm/npmrc")
_VENV_HOME = re.compile(rb"^home\s*=[ \t]*(/[^\r\n\0]*)", re.MULTILINE)
_VENV_CONFIG_BYTES = 2**16


class Toolchain(Struct, frozen=True):
    """What a sandbox runs: an image, or what it shows of the host beyond the system's programs."""

    path: tuple[Path, ...] = ()
    roots: tuple[Path, ...] = ()
    env: dict[str, str] = {}
    # The program that each name runs, whatever else of that name is on `path`.
    programs: dict[str, Path] = {}
    # Symbolic links that lead to the roots, and their targets.
    links: dict[Path, str] = {}
    # Files and folders below the roots that may hold credentials.
    hidden: tuple[Path, ...] = ()
    # A Docker image's id. With one, `path` and `env` are the image's, and the host shows nothing.
    image: str | None = None
    runtime: str | None = None
    # Those of the roots that hold the host's downloads, by the variable that leads to them.
    caches: dict[str, tuple[Path, ...]] = {}

    def without_caches(self) -> "Toolchain":
        """Drops the host's caches, which hold private packages and those of other projects."""
        folders = [folder for group in self.caches.values() for folder in group]
        return replace(
            self,
            roots=tuple(root for root in self.roots if root not in folders),
            env={name: value for name, value in self.env.items() if name not in self.caches},
            hidden=(*self.hidden, *map(real, folders)),  # One may lie below another root.
            caches={},
        )


def find_toolchain(venv: Path | None = None) -> Toolchain:
    """The tools on PATH. A virtual environment goes first; it is looked at and never run."""
    folders = trusted_folders(venv)
    found = _ToolchainBuilder()
    if venv:
        found.add_venv(venv.absolute())
    elif activated := _activated_venv():
        found.add_venv(activated)
    elif python := find_program("python3", folders) or find_program("python", folders):
        found.add_python(python)
    if java_home := _folder("JAVA_HOME"):
        found.add_program("java", java_home / "bin/java", installations.JAVA)
    for name, layout in _TOOLS.items():
        if name not in found.programs and (program := find_program(name, folders)):
            found.add_program(name, program, layout)
    found.add_caches()
    return found.toolchain()


class _ToolchainBuilder:
    def __init__(self) -> None:
        self.path: list[Path] = []
        self.roots: list[Path] = []
        self.env: dict[str, str] = {}
        self.programs: dict[str, Path] = {}
        self.links: dict[Path, str] = {}
        self.hidden: list[Path] = []
        self.caches: dict[str, tuple[Path, ...]] = {}

    def toolchain(self) -> Toolchain:
        return Toolchain(
            path=tuple(dict.fromkeys(self.path)),
            roots=tuple(dict.fromkeys(self.roots)),
            env=self.env,
            programs=self.programs,
            links=self.links,
            hidden=tuple(dict.fromkeys(real(path) for path in self.hidden if exists(path))),
            caches=self.caches,
        )

    def add_program(self, name: str, program: Path, layout: InstallLayout) -> None:
        program = real(program)
        if not exists(program):
            return
        self.programs[name] = program
        self.roots.append(program)
        prefix = program.parent.parent
        if is_installed(prefix, layout):
            self.roots += installations.parts(prefix, layout)
            self.hidden += [prefix / file for file in _CREDENTIAL_FILES]
            self.path.append(program.parent)
            if name == "java":
                self.env["JAVA_HOME"] = str(prefix)

    def add_python(self, python: Path) -> None:
        if is_installed(python.parent.parent, VENV):  # pyenv's versions may be such.
            self.add_venv(python.parent.parent)
            return
        for name in _PYTHON_NAMES:
            self.add_program(name, python, PYTHON)
        user_base = _folder("PYTHONUSERBASE") or real(Path.home() / ".local")
        if packages := installations.matches(user_base, "lib/python3*/site-packages"):
            self._add_cache("PYTHONUSERBASE", str(user_base), *packages)

    def add_venv(self, given: Path) -> None:
        venv = real(given)
        pythons = [venv / "bin" / name for name in _PYTHON_NAMES]
        python = next(filter(os.path.lexists, pythons), None)
        is_environment = is_installed(venv, VENV) or is_installed(venv, PYTHON)  # Or conda's.
        if python is None or not is_environment or is_shared(venv):
            raise InputError(f"{given}: not a virtual environment; make one with `python3 -m venv`")
        if (base := _base_interpreter(venv, python)) is None:
            raise InputError(
                f"{given}: its interpreter is not an installed Python; "
                "make the environment again with `python3 -m venv --clear`"
            )
        self.path.append(venv / "bin")
        self.roots += installations.parts(venv, VENV)
        self.add_program("python", base, PYTHON)
        self.programs |= dict.fromkeys(_PYTHON_NAMES, python)
        for way in (given, python, base):
            self.links |= installations.links_to(way)
        self.env["VIRTUAL_ENV"] = str(venv)

    def add_caches(self) -> None:
        """Shows what was downloaded before, since nothing can be downloaded inside."""
        home = Path.home()
        if "go" in self.programs:
            self.env["GOPROXY"] = "off"
            go_path = _folder("GOPATH") or home / "go"
            if modules := _cache_at(_folder("GOMODCACHE") or real(go_path / "pkg/mod")):
                self._add_cache("GOMODCACHE", str(modules), modules)
                self.hidden.append(modules / "cache/vcs")  # Clones, with their remotes' addresses.
        if "cargo" in self.programs:
            self.env["CARGO_NET_OFFLINE"] = "true"
            cargo_home = _folder("CARGO_HOME") or home / ".cargo"
            if registry := _cache_at(cargo_home / "registry"):
                self._add_cache("CARGO_HOME", str(registry.parent), registry)
        if "mvn" in self.programs and (repository := _cache_at(home / ".m2/repository")):
            # Maven refuses what came from a mirror that it no longer knows, and settings.xml is out
            # of view. Under another name, it does not find its notes on where each file came from.
            options = (
                f"-Dmaven.repo.local={repository} "
                "-Daether.enhancedLocalRepository.trackingFilename=untracked"
            )
            self._add_cache("MAVEN_OPTS", options, repository)

    def _add_cache(self, variable: str, value: str, *folders: Path) -> None:
        self.roots += folders
        self.env[variable] = value
        self.caches[variable] = folders


def _cache_at(path: Path) -> Path | None:
    return real(path.parent) / path.name if exists(path) and not is_shared(real(path)) else None


def _base_interpreter(venv: Path, python: Path) -> Path | None:
    """The installed Python that an environment links to or was copied from.

    The environment may name any path, so only a Python beside its standard library is believed.
    """
    candidates = [python]
    config = venv / "pyvenv.cfg"
    if config.is_file():
        with config.open("rb") as file:
            if home := _VENV_HOME.search(file.read(_VENV_CONFIG_BYTES)):
                folder = Path(os.fsdecode(home[1].strip()))
                candidates += [folder / name for name in _PYTHON_NAMES]
    for candidate in candidates:
        program = real(candidate)
        if (
            program.parent.name == "bin"
            and program.name.startswith(("python", "pypy"))
            and os.access(program, os.X_OK)
            and program.is_file()
            and is_installed(program.parent.parent, PYTHON)
        ):
            return candidate
    return None


def _activated_venv() -> Path | None:
    for folder in path_folders():
        if any(os.access(folder / name, os.X_OK) for name in _PYTHON_NAMES):
            return folder.parent if is_installed(folder.parent, VENV) else None
    return None


def _folder(variable: str) -> Path | None:
    """The folder that an environment variable names; of a list, the first."""
    folder = Path(os.environ.get(variable, "").partition(os.pathsep)[0])
    return real(folder) if folder.is_absolute() else None
