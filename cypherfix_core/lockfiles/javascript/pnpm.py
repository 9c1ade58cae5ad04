"""Reads pnpm-lock.yaml, in its versions 5, 6 and 9."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec import Struct

from cypherfix_core.lockfiles.decoding import decode
from cypherfix_core.lockfiles.javascript.graph import Copy, Declared, DependencyGraph, Need
from cypherfix_core.lockfiles.javascript.ranges import NAME

# Version 5 has `/name/1.0.0_peers`, 6 has `/name@1.0.0(peers)`, and 9 drops the slash.
_KEY = re.compile(rf"/?({NAME})[@/]([^(_]*)")


class _Reference(Struct, frozen=True):
    version: str


_Section = dict[str, str | _Reference]


class _Entry(Struct, frozen=True, rename="camel"):
    name: str = ""
    version: str = ""
    dependencies: _Section = {}
    dev_dependencies: _Section = {}
    optional_dependencies: _Section = {}
    peer_dependencies: dict[str, str] = {}

    @property
    def references(self) -> dict[str, str]:
        return _versions(self.dependencies | self.dev_dependencies | self.optional_dependencies)


class _File(_Entry, frozen=True, rename="camel", kw_only=True):
    lockfile_version: str
    importers: dict[str, _Entry] = {}
    packages: dict[str, _Entry] = {}
    snapshots: dict[str, _Entry] = {}


class PnpmLock:
    def __init__(self, path: str, text: str) -> None:
        # A lockfile that also locks pnpm itself has that in a document of its own, ahead.
        self._file = decode(path, text.rpartition("\n---")[2] or text, _File)
        self._importers = self._file.importers or {".": self._file}
        self.copies = {key: _copy(key, entry) for key, entry in self._file.packages.items()}

    def graph(self, declared: Iterable[Declared]) -> DependencyGraph:
        importers = {name: one.references for name, one in self._importers.items()}
        needs = [
            Need(one.place, one.alias, one.spec, copy)
            for one in declared
            if (copy := self._referred(one.alias, importers.get(one.folder, {}).get(one.alias, "")))
        ]
        peers = {self.copies[k]: one.peer_dependencies for k, one in self._file.packages.items()}
        for holder, alias, copy in self._edges():
            needs.append(Need(holder, alias, None, copy, alias in peers[holder]))
        return DependencyGraph(tuple(peers), tuple(dict.fromkeys(needs)), peers)

    def development(self) -> set[Copy]:
        """The copies that only `devDependencies` bring in."""
        needed = defaultdict(set)
        for holder, _, copy in self._edges():
            needed[holder].add(copy)

        def brought(sections: Iterable[_Section]) -> set[Copy]:
            named = (pair for section in sections for pair in _versions(section).items())
            found = latest = {copy for pair in named if (copy := self._referred(*pair))}
            while latest := {copy for holder in latest for copy in needed[holder]} - found:
                found |= latest
            return found

        own = self._importers.values()
        shipped = brought(one.dependencies | one.optional_dependencies for one in own)
        return brought(one.dev_dependencies for one in own) - shipped

    def _edges(self) -> Iterator[tuple[Copy, str, Copy]]:
        """Each holder, with the alias and the copy of what it needs."""
        for key, entry in (self._file.snapshots or self._file.packages).items():
            for alias, to in entry.references.items():
                if (holder := self._referred("", key)) and (copy := self._referred(alias, to)):
                    yield holder, alias, copy

    def _referred(self, alias: str, to: str) -> Copy | None:
        keys = (f"{alias}@{to}", f"/{alias}@{to}", f"/{alias}/{to}", to)
        found = (self.copies.get(key) or self.copies.get(key.partition("(")[0]) for key in keys)
        return next(filter(None, found), None)


def _versions(section: _Section) -> dict[str, str]:
    return {alias: to if isinstance(to, str) else to.version for alias, to in section.items()}


def _copy(key: str, entry: _Entry) -> Copy:
    name, version = found.groups() if (found := _KEY.match(key)) else (key, "")
    return Copy(entry.name or name, entry.version or version)
