"""npm, with a lockfile of any version or with none."""

import json
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from codefix.packages.node.client import Client
from codefix.packages.node.documents import decode
from codefix.packages.node.graph import Copy, Graph, Need, Pin, Place
from codefix.packages.node.manifest import MANIFEST, SECTIONS
from codefix.packages.node.npm_lock import NpmLock, grafted
from codefix.packages.node.ranges import Spec
from codefix.packages.node.registry import ordered

_QUIET = ("--no-audit", "--no-fund", "--loglevel=error", "--engine-strict=false")
_WHOLE = ("--include=dev", "--include=optional", "--include=peer")
_RESOLVE = ("install", "--package-lock-only", "--package-lock", "--ignore-scripts", *_QUIET)
_LATEST = 3


class Npm(Client):
    override_tables = ((MANIFEST, ("overrides",)),)

    def install(self) -> None:
        self.run("npm", "ci", *_QUIET, *_WHOLE, *self._peers)

    def graph(self) -> Graph:
        return self._read().graph(self.declared())

    def override_place(self, parent: Copy, alias: str) -> Place:
        return Place(self.path(MANIFEST), ("overrides", parent.name, alias))

    def lock(self, pins: Sequence[Pin]) -> None:
        if self._read().version == 1:  # npm would read its ranges from the registry again
            self._resolve(_LATEST)
        self.declare(pins, exactly=True)
        self._ask(pins, exactly=True)
        self._resolve(_LATEST)
        self.declare(pins, exactly=False)
        self._ask(pins, exactly=False)

    def finish(self, original: str) -> Sequence[str]:
        if (version := NpmLock(self.lockfile, original).version) != self._read().version:
            self._resolve(version)
        self.save(self.lockfile, grafted(self.lockfile, original, self.text(self.lockfile)))
        if version == 1 and any(self.overrides()):
            return ["Overrides take npm 8.3 or later, and this lockfile is in npm 6's format."]
        return []

    @cached_property
    def _peers(self) -> tuple[str, ...]:
        return ("--legacy-peer-deps",) if self._read().ignores_peers else ()

    def _read(self) -> NpmLock:
        return NpmLock(self.lockfile, self.text(self.lockfile))

    def _resolve(self, version: int) -> None:
        self.run("npm", *_RESOLVE, *self._peers, f"--lockfile-version={version}")

    def _ask(self, pins: Sequence[Pin], *, exactly: bool) -> None:
        """npm takes the lockfile's word for what a locked package asks for."""
        _ = self._peers  # judged while the ranges are still the packages' own
        document = decode(self.lockfile, self.text(self.lockfile), dict[str, Any])
        entries, copies = document.get("packages", {}), self._read().copies.values()
        for pin in pins:
            holder, copy = pin.need.holder, pin.need.copy
            for key in (c.key for c in copies if str(c) == str(holder)):
                _set(entries.get(key, {}), pin.need.alias, pin.exact if exactly else pin.spec)
            # npm would nest a lower version beneath a higher one, and not replace it.
            if exactly and ordered(pin.version) < ordered(copy.version):
                entries.pop(copy.key, None)
        for one in self.declared():
            entry = entries.get("" if one.folder == "." else one.folder, {})
            if one.alias in (section := entry.get(one.place.keys[0], {})):
                section[one.alias] = one.spec
        self.save(self.lockfile, json.dumps(document))


class UnlockedNpm(Npm):
    """A package that a manifest names counts at the lowest version that its range starts from."""

    def install(self) -> None:
        self.run("npm", "install", "--no-package-lock", *_QUIET, *_WHOLE)

    def graph(self) -> Graph:
        path = self.path("package-lock.json")
        self.save(path, "{}")
        self.run("npm", *_RESOLVE, f"--lockfile-version={_LATEST}")
        graph = NpmLock(path, self.text(path)).graph(self.declared())
        floors = tuple(filter(None, map(_at_its_floor, graph.needs)))
        return Graph(graph.copies + tuple(need.copy for need in floors), graph.needs + floors)

    def lock(self, pins: Sequence[Pin]) -> None:
        self.declare(pins, exactly=False)

    def finish(self, original: str) -> Sequence[str]:
        return ["There is no lockfile, so an install takes the highest version in each range."]


def _at_its_floor(need: Need) -> Need | None:
    floor = Spec.of(need.spec or "").floor if isinstance(need.holder, Place) else None
    return replace(need, copy=Copy(need.copy.name, floor)) if floor else None


def _set(entry: dict[str, Any], alias: str, spec: str) -> None:
    for section in SECTIONS:
        if alias in entry.get(section, ()):
            entry[section][alias] = spec
            return
