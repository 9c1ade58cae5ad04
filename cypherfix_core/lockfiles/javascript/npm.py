"""Reads package-lock.json in its three versions."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from msgspec import Struct

from cypherfix_core.lockfiles.decoding import decode
from cypherfix_core.lockfiles.javascript.graph import Copy, Declared, DependencyGraph, Need
from cypherfix_core.lockfiles.javascript.ranges import Spec

MODULES = "node_modules/"


class _Entry(Struct, frozen=True, rename="camel"):
    name: str = ""
    version: str = ""
    link: bool = False
    peer: bool = False
    in_bundle: bool = False
    dev: bool = False
    dependencies: dict[str, str] = {}
    optional_dependencies: dict[str, str] = {}
    peer_dependencies: dict[str, str] = {}
    peer_dependencies_meta: dict[str, Any] = {}


class _OldEntry(Struct, frozen=True):
    version: str = ""
    peer: bool = False
    bundled: bool = False
    dev: bool = False
    requires: dict[str, str] = {}
    dependencies: "dict[str, _OldEntry]" = {}


class _File(Struct, frozen=True, rename="camel"):
    lockfile_version: int = 1
    packages: dict[str, _Entry] = {}
    dependencies: dict[str, _OldEntry] = {}


class NpmLock:
    def __init__(self, path: str, text: str) -> None:
        file = decode(path, text, _File)
        self.version = file.lockfile_version
        self._is_nested = not file.packages
        self._entries = file.packages or dict(_flattened(file.dependencies))
        self.copies = {
            key: Copy(one.name or key.rpartition(MODULES)[2], one.version, key, one.in_bundle)
            for key, one in self._entries.items()
            if MODULES in key and not one.link
        }

    def as_written(self, key: str) -> str:
        """The first version nests its entries, each under its name alone."""
        return key.rpartition(MODULES)[2] if self._is_nested else key

    def is_development(self, key: str) -> bool:
        return self._entries[key].dev

    def graph(self, declared: Iterable[Declared]) -> DependencyGraph:
        needs = [
            Need(one.place, one.alias, one.spec, copy)
            for one in declared
            if (copy := self.copies.get(self._loaded(one.folder, one.alias)))
        ]
        peers = {}
        for key, holder in self.copies.items():
            entry = self._entries[key]
            own = entry.dependencies | entry.optional_dependencies
            peers[holder] = {a: spec for a, spec in entry.peer_dependencies.items() if a not in own}
            for alias, spec in (peers[holder] | own).items():
                if copy := self.copies.get(self._loaded(key, alias)):
                    needs.append(Need(holder, alias, spec, copy, alias not in own))
        copies = tuple(self.copies.values())
        return DependencyGraph(copies, tuple(needs), None if self._is_nested else peers)

    @property
    def ignores_peers(self) -> bool:
        """Whether npm 6 or `--legacy-peer-deps` wrote it."""
        if any(entry.peer for entry in self._entries.values()):
            return False
        return self.version == 1 or any(map(self._lacks_a_peer, self.copies))

    def _lacks_a_peer(self, key: str) -> bool:
        entry = self._entries[key]
        for alias, wanted in entry.peer_dependencies.items():
            found, spec = self._loaded(key, alias), Spec.of(wanted)
            if not found and alias not in entry.peer_dependencies_meta:
                return True
            if (copy := self.copies.get(found)) and spec.is_range and not spec.admits(copy.version):
                return True
        return False

    def _loaded(self, folder: str, alias: str) -> str:
        """The key of what Node.js would find from there, or nothing."""
        while folder:
            if (key := f"{folder}/{MODULES}{alias}") in self._entries:
                return key
            folder = folder.rpartition("/")[0]
        return MODULES + alias if MODULES + alias in self._entries else ""


def _flattened(entries: Mapping[str, _OldEntry], above: str = "") -> Iterator[tuple[str, _Entry]]:
    for alias, old in entries.items():
        key, spec = f"{above}{MODULES}{alias}", Spec.of(old.version)
        is_link = old.version.startswith("file:") and not old.version.endswith("gz")
        common = (spec.name or alias, spec.range, is_link, old.peer, old.bundled, old.dev)
        yield key, _Entry(*common, dependencies=old.requires)
        yield from _flattened(old.dependencies, f"{key}/")
