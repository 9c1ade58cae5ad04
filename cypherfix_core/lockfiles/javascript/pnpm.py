"""Reads pnpm-lock.yaml, in its versions 5, 6 and 9."""

import re
from collections.abc import Iterable

from msgspec import Struct

from cypherfix_core.lockfiles.decoding import decode
from cypherfix_core.lockfiles.javascript.graph import Copy, Declared, DependencyGraph, Need
from cypherfix_core.lockfiles.javascript.ranges import NAME

# Version 5 has `/name/1.0.0_peers`, 6 has `/name@1.0.0(peers)`, and 9 drops the slash.
_KEY = re.compile(rf"/?({NAME})[@/]([^(_]*)")


class _Reference(Struct, frozen=True):
    version: str


class _Entry(Struct, frozen=True, rename="camel"):
    name: str = ""
    version: str = ""
    dependencies: dict[str, str | _Reference] = {}
    dev_dependencies: dict[str, str | _Reference] = {}
    optional_dependencies: dict[str, str | _Reference] = {}
    peer_dependencies: dict[str, str] = {}

    @property
    def references(self) -> dict[str, str]:
        given = self.dependencies | self.dev_dependencies | self.optional_dependencies
        return {alias: to if isinstance(to, str) else to.version for alias, to in given.items()}


class _File(_Entry, frozen=True, rename="camel", kw_only=True):
    lockfile_version: str
    importers: dict[str, _Entry] = {}
    packages: dict[str, _Entry] = {}
    snapshots: dict[str, _Entry] = {}

    @property
    def copies(self) -> dict[str, Copy]:
        return {key: _copy(key, entry) for key, entry in self.packages.items()}


def read_copies(path: str, text: str) -> dict[str, Copy]:
    """By the lockfile's own keys."""
    return _read(path, text).copies


def read_graph(path: str, text: str, declared: Iterable[Declared]) -> DependencyGraph:
    file = _read(path, text)
    copies = file.copies

    def referred(alias: str, to: str) -> Copy | None:
        keys = (f"{alias}@{to}", f"/{alias}@{to}", f"/{alias}/{to}", to)
        found = (copies.get(key) or copies.get(key.partition("(")[0]) for key in keys)
        return next(filter(None, found), None)

    importers = {name: one.references for name, one in (file.importers or {".": file}).items()}
    needs = [
        Need(one.place, one.alias, one.spec, copy)
        for one in declared
        if (copy := referred(one.alias, importers.get(one.folder, {}).get(one.alias, "")))
    ]
    peers = {copies[key]: entry.peer_dependencies for key, entry in file.packages.items()}
    for key, entry in (file.snapshots or file.packages).items():
        for alias, to in entry.references.items():
            if (holder := referred("", key)) and (copy := referred(alias, to)):
                needs.append(Need(holder, alias, None, copy, alias in peers[holder]))
    return DependencyGraph(tuple(peers), tuple(dict.fromkeys(needs)), peers)


def _read(path: str, text: str) -> _File:
    # A lockfile that also locks pnpm itself has that in a document of its own, ahead.
    return decode(path, text.rpartition("\n---")[2] or text, _File)


def _copy(key: str, entry: _Entry) -> Copy:
    name, version = found.groups() if (found := _KEY.match(key)) else (key, "")
    return Copy(entry.name or name, entry.version or version)
