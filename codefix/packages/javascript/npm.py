"""npm, with a lockfile of any version or with none."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from codefix.packages.interface import PackageError, Prefetch, Workdir
from codefix.packages.javascript.addresses import Addresses
from codefix.packages.javascript.archives import in_npm_cache
from codefix.packages.javascript.client import Client, package_folders
from codefix.packages.javascript.documents import dumped_like
from codefix.packages.javascript.manifest import MANIFEST, SECTIONS
from codefix.packages.javascript.registry import ordered
from cypherfix_core.lockfiles.decoding import decode
from cypherfix_core.lockfiles.javascript.graph import (
    Copy,
    DependencyGraph,
    ManifestKey,
    Need,
    PlannedPin,
)
from cypherfix_core.lockfiles.javascript.npm import MODULES, NpmLock
from cypherfix_core.lockfiles.javascript.ranges import Spec
from sandbox.interface import CHECKOUT, SCRATCH

_QUIET = ("--no-audit", "--no-fund", "--loglevel=error", "--engine-strict=false")
_WHOLE = ("--include=dev", "--include=optional", "--include=peer")
_RESOLVE = ("install", "--package-lock-only", "--package-lock", "--ignore-scripts", *_QUIET)
_LATEST = 3
_CACHE = SCRATCH / "npm"

_LARGE = 200  # packages; fewer are unpacked sooner than npm is started three more times
_UNPACKED = SCRATCH / "unpacked"
_RECORD = "node_modules/.package-lock.json"  # npm trusts it only if no folder is newer
_MOVE_MODULES = f"""
for folder; do
    modules="{_UNPACKED}/$folder/node_modules"
    if test -d "$modules"; then mv "$modules" "{CHECKOUT}/$folder"; fi
done
touch -c {_RECORD}
"""

_FLAGS = ("dev", "optional", "devOptional")

_Entries = dict[str, dict[str, Any]]


class Npm(Client):
    override_tables = ((MANIFEST, ("overrides",)),)

    def install(self) -> None:
        lock = self._read()
        if lock.version == 1 or len(lock.copies) < _LARGE or not self._install_over_the_base():
            self._install("ci")

    def unpack(self) -> None:
        self.run("cp", "-a", str(CHECKOUT), str(_UNPACKED))
        self._install("ci", "--ignore-scripts", f"--prefix={_UNPACKED / self.root}")

    def graph(self) -> DependencyGraph:
        return self._read().graph(self.declared())

    def override_place(self, parent: Copy, alias: str) -> ManifestKey:
        return ManifestKey(self.path(MANIFEST), ("overrides", parent.name, alias))

    def lock(self, pins: Sequence[PlannedPin]) -> None:
        if self._read().version == 1:  # npm would read its ranges from the registry again
            self._resolve(_LATEST)
        self.declare(pins, exactly=True)
        self._ask(pins, exactly=True)
        self._resolve(_LATEST)
        self.declare(pins, exactly=False)
        self._ask(pins, exactly=False)

    def resolve(self) -> None:
        self._resolve(_LATEST)

    def finish(self, original: str) -> Sequence[str]:
        if (version := NpmLock(self.lockfile, original).version) != self._read().version:
            self._resolve(version)
        self.save(
            self.lockfile, with_changed_entries(self.lockfile, original, self.text(self.lockfile))
        )
        if version == 1 and any(self.overrides()):
            return ["Overrides take npm 8.3 or later, and this lockfile is in npm 6's format."]
        return []

    def _install_over_the_base(self) -> bool:
        """Unpacking takes most of an install's time, and an upgrade changes few packages."""
        self.workdir.seed(_UNPACKED, Prefetch(_unpack))
        self._npm("ci", "--dry-run")  # which fails unless the lockfile fits the manifests
        folders = package_folders(self.workdir.manifests)
        self.run("sh", "-ec", _MOVE_MODULES, "sh", *map(str, folders))
        if unpacked := self.text(self.path(_RECORD)):
            # Only `npm ci` does without an optional package whose script fails.
            with suppress(PackageError):
                self._install("install", "--no-save", "--ignore-scripts", unpacked=unpacked)
                self._npm("rebuild")
                return True
        return False

    def _install(self, *command: str, unpacked: str = "") -> None:
        wanted = set(in_npm_cache(self.text(self.lockfile))) - set(in_npm_cache(unpacked))
        self.workdir.share(_CACHE, wanted)
        self._npm(*command)

    def _npm(self, *command: str) -> None:
        options = (f"--cache={_CACHE}", "--package-lock", *_QUIET, *_WHOLE, *self._peers)
        self.run("npm", *command, *options)

    @cached_property
    def _peers(self) -> tuple[str, ...]:
        return ("--legacy-peer-deps",) if self._read().ignores_peers else ()

    def _read(self) -> NpmLock:
        return NpmLock(self.lockfile, self.text(self.lockfile))

    def _resolve(self, version: int) -> None:
        self.run("npm", *_RESOLVE, *self._peers, f"--lockfile-version={version}")

    def _ask(self, pins: Sequence[PlannedPin], *, exactly: bool) -> None:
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

    def graph(self) -> DependencyGraph:
        path = self.path("package-lock.json")
        self.save(path, "{}")
        self.run("npm", *_RESOLVE, f"--lockfile-version={_LATEST}")
        graph = NpmLock(path, self.text(path)).graph(self.declared())
        floors = tuple(filter(None, map(_at_its_floor, graph.needs)))
        return DependencyGraph(
            graph.copies + tuple(need.copy for need in floors), graph.needs + floors, graph.peers
        )

    def lock(self, pins: Sequence[PlannedPin]) -> None:
        self.declare(pins, exactly=False)

    def finish(self, original: str) -> Sequence[str]:
        return ["There is no lockfile, so an install takes the highest version in each range."]


def _unpack(workdir: Workdir) -> None:
    """The base may have no lockfile of npm's."""
    if (npm := Npm(workdir)).lockfile:
        npm.unpack()


def _at_its_floor(need: Need) -> Need | None:
    floor = Spec.of(need.spec or "").floor if isinstance(need.holder, ManifestKey) else None
    return replace(need, copy=Copy(need.copy.name, floor)) if floor else None


def _set(entry: dict[str, Any], alias: str, spec: str) -> None:
    for section in SECTIONS:
        if alias in entry.get(section, ()):
            entry[section][alias] = spec
            return


def with_changed_entries(path: str, original: str, resolved: str) -> str:
    """The original with only the entries that changed. Each npm words the others its own way."""
    old, new = (decode(path, text, dict[str, Any]) for text in (original, resolved))
    addresses = Addresses(original)
    for table in ("packages", "dependencies"):
        if table in old:
            is_tree = table == "dependencies"
            old[table] = _merged_entries(old[table], new.get(table, {}), addresses, is_tree)
    return dumped_like(original, old)


def _merged_entries(old: _Entries, new: _Entries, addresses: Addresses, is_tree: bool) -> _Entries:
    entries = {}
    for key in _in_order(old, new):
        was, now = old.get(key, {}), new[key]
        if not is_tree and MODULES not in key:  # one of the repository's own packages
            entry = _taking(was, now, SECTIONS) if was else now
        elif was and was.get("version") == now.get("version"):
            entry = _taking(was, now, [*_FLAGS, *(["peer"] if "peer" in was else [])])
        else:
            address = isinstance(now.get("resolved"), str) and addresses.like(now["resolved"])
            entry = _taking(now, {"resolved": address} if address else {}, ["resolved"])
        if is_tree:
            below = (one.get("dependencies", {}) for one in (was, now))
            nested = _merged_entries(next(below), next(below), addresses, is_tree)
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
