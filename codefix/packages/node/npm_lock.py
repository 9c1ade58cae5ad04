"""Reads package-lock.json in its three versions, and keeps what an upgrade need not change."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import PurePosixPath
from typing import Any

from msgspec import Struct

from codefix.packages.node.addresses import Addresses
from codefix.packages.node.documents import decode, dumped_like
from codefix.packages.node.graph import Copy, Declared, Graph, Need
from codefix.packages.node.manifest import SECTIONS
from codefix.packages.node.ranges import Spec

_MODULES = "node_modules/"
_FLAGS = ("dev", "optional", "devOptional")

_Entries = dict[str, dict[str, Any]]


class _Entry(Struct, frozen=True, rename="camel"):
    name: str = ""
    version: str = ""
    link: bool = False
    peer: bool = False
    in_bundle: bool = False
    dependencies: dict[str, str] = {}
    optional_dependencies: dict[str, str] = {}
    peer_dependencies: dict[str, str] = {}
    peer_dependencies_meta: dict[str, Any] = {}


class _OldEntry(Struct, frozen=True):
    version: str = ""
    peer: bool = False
    bundled: bool = False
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
        self._entries = file.packages or dict(_flattened(file.dependencies))
        self.copies = {
            key: Copy(one.name or key.rpartition(_MODULES)[2], one.version, key, one.in_bundle)
            for key, one in self._entries.items()
            if _MODULES in key and not one.link
        }

    def graph(self, declared: Iterable[Declared]) -> Graph:
        needs = [
            Need(one.place, one.alias, one.spec, copy)
            for one in declared
            if (copy := self.copies.get(self._loaded(one.folder, one.alias)))
        ]
        for key, holder in self.copies.items():
            entry = self._entries[key]
            specs = entry.peer_dependencies | entry.dependencies | entry.optional_dependencies
            for alias, spec in specs.items():
                if copy := self.copies.get(self._loaded(key, alias)):
                    needs.append(Need(holder, alias, spec, copy))
        return Graph(tuple(self.copies.values()), tuple(needs))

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
        path = PurePosixPath(folder)
        keys = (str(above / _MODULES / alias) for above in (path, *path.parents))
        return next((key for key in keys if key in self._entries), "")


def _flattened(entries: Mapping[str, _OldEntry], above: str = "") -> Iterator[tuple[str, _Entry]]:
    for alias, old in entries.items():
        key, spec = f"{above}{_MODULES}{alias}", Spec.of(old.version)
        is_link = old.version.startswith("file:") and not old.version.endswith("gz")
        common = (spec.name or alias, spec.range, is_link, old.peer, old.bundled)
        yield key, _Entry(*common, dependencies=old.requires)
        yield from _flattened(old.dependencies, f"{key}/")


def grafted(path: str, original: str, resolved: str) -> str:
    """The original with only the entries that changed. Each npm words the others its own way."""
    old, new = (decode(path, text, dict[str, Any]) for text in (original, resolved))
    addresses = Addresses(original)
    for table in ("packages", "dependencies"):
        if table in old:
            is_tree = table == "dependencies"
            old[table] = _grafted(old[table], new.get(table, {}), addresses, is_tree)
    return dumped_like(original, old)


def _grafted(old: _Entries, new: _Entries, addresses: Addresses, is_tree: bool) -> _Entries:
    entries = {}
    for key in _in_order(old, new):
        was, now = old.get(key, {}), new[key]
        if not is_tree and _MODULES not in key:  # one of the repository's own packages
            entry = _taking(was, now, SECTIONS) if was else now
        elif was and was.get("version") == now.get("version"):
            entry = _taking(was, now, [*_FLAGS, *(["peer"] if "peer" in was else [])])
        else:
            address = isinstance(now.get("resolved"), str) and addresses.like(now["resolved"])
            entry = _taking(now, {"resolved": address} if address else {}, ["resolved"])
        if is_tree:
            below = (one.get("dependencies", {}) for one in (was, now))
            nested = _grafted(next(below), next(below), addresses, is_tree)
            entry = _taking(entry, {"dependencies": nested} if nested else {}, ["dependencies"])
        entries[key] = entry
    return entries


def _taking(entry: dict[str, Any], other: dict[str, Any], keys: Iterable[str]) -> dict[str, Any]:
    """The entry, with these keys as the other has or lacks them."""
    taken = set(keys)
    kept = {key: value for key, value in entry.items() if key not in taken or key in other}
    return kept | {k: v for k, v in other.items() if k in taken and v != entry.get(k)}


def _in_order(old: _Entries, new: _Entries) -> list[str]:
    """The new keys in the old order. One that was added follows the key that it follows now."""
    ranks = {key: rank for rank, key in enumerate(old)}
    rank = -1
    for key in new:
        rank = ranks.setdefault(key, rank)
    return sorted(new, key=ranks.__getitem__)
