"""Finds the files that Cargo reads to resolve a crate's dependencies."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from posixpath import dirname
from typing import Any

from codefix.packages.cargo.manifest import dependencies, parse
from codefix.packages.tables import table, value_at
from codefix.source.folders import Folder

_CONFIGURATIONS = (".cargo/config.toml", ".cargo/config")
_TARGETS = {"bin": "src/bin", "test": "tests", "bench": "benches", "example": "examples"}
_TARGET_NAME = re.compile(r"[\w-]{1,100}")


class CargoWorkspace:
    """A crate outside any workspace is one by itself."""

    def __init__(self, crate: Folder) -> None:
        self.root = _root_of(crate)
        self._crates: dict[str, dict[str, Any]] = {}
        waiting = [self.root, crate]
        while waiting:
            folder = waiting.pop()
            if folder.path not in self._crates and folder.has("Cargo.toml"):
                self._crates[folder.path] = data = _manifest(folder)
                waiting += [_root_of(folder), *_referred_to(folder, data)]
        self._configurations = [
            one / name for one in self.root.upward() for name in _CONFIGURATIONS if one.has(name)
        ]

    @property
    def files(self) -> tuple[str, ...]:
        lock = [self.root / "Cargo.lock"] if self.root.has("Cargo.lock") else []
        manifests = sorted(str(PurePosixPath(path, "Cargo.toml")) for path in self._crates)
        return (*manifests, *lock, *self._configurations)

    @property
    def stubs(self) -> tuple[str, ...]:
        """Cargo reads no manifest without a target, nor one that names a target it cannot find."""
        crates = (item for item in self._crates.items() if "package" in item[1])
        return tuple(
            sorted({str(PurePosixPath(path, one)) for path, data in crates for one in _stubs(data)})
        )

    @property
    def is_vendored(self) -> bool:
        read = (parse(self.root.tree.read(path)) for path in self._configurations)
        sources = (source for data in read for source in table(data, "source").values())
        return any(value_at(source, "directory") for source in sources)


def _manifest(folder: Folder) -> dict[str, Any]:
    return parse(folder.tree.read(folder / "Cargo.toml"))


def _strings(data: object, *keys: str) -> list[str]:
    found = value_at(data, *keys)
    return [one for one in (found if isinstance(found, list) else [found]) if isinstance(one, str)]


def _root_of(crate: Folder) -> Folder:
    for named in _strings(_manifest(crate), "package", "workspace"):
        if crate.has(f"{named}/Cargo.toml"):
            return Folder(crate.tree, crate / named)
    for folder in crate.upward():
        data = _manifest(folder)
        is_listed = crate.path in (folder / one for one in _strings(data, "workspace", "members"))
        excluded = (folder / name for name in _strings(data, "workspace", "exclude"))
        is_excluded = any(map(PurePosixPath(crate.path).is_relative_to, excluded))
        if "workspace" in data and (is_listed or not is_excluded):
            return folder
    return crate


def _referred_to(folder: Folder, data: dict[str, Any]) -> Iterator[Folder]:
    """Its members, and the crates that it takes from a path."""
    sections = [*table(data, "patch").values(), table(data, "replace")]
    entries = [entry for _, entry in dependencies(data)]
    entries += [entry for section in sections for entry in table(section).values()]
    paths = [folder / path for entry in entries for path in _strings(entry, "path")]
    if patterns := [folder / one for one in _strings(data, "workspace", "members")]:
        crates = [dirname(path) for path in folder.tree.paths if path.endswith("/Cargo.toml")]
        paths += [crate for crate in crates if any(_matches(crate, one) for one in patterns)]
    return (Folder(folder.tree, path) for path in paths)


def _matches(path: str, pattern: str) -> bool:
    return fnmatchcase(path, pattern) and ("**" in pattern or path.count("/") == pattern.count("/"))


def _stubs(data: dict[str, Any]) -> Iterator[str]:
    yield "src/lib.rs"
    named = [("bin", name) for name in _strings(data, "package", "default-run")]
    for kind in _TARGETS:
        targets = found if isinstance(found := data.get(kind), list) else []
        named += [(kind, name) for target in targets for name in _strings(target, "name")]
    yield from (f"{_TARGETS[kind]}/{one}.rs" for kind, one in named if _TARGET_NAME.fullmatch(one))
