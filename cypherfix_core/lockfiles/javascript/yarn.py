"""Reads and edits yarn.lock, both Yarn 1's and the YAML of later ones."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from cypherfix_core.errors import PackageError
from cypherfix_core.lockfiles.javascript.graph import (
    Copy,
    Declared,
    DependencyGraph,
    ManifestKey,
    Need,
)
from cypherfix_core.lockfiles.javascript.ranges import Spec

_ENTRY = re.compile(r"^(?:\? )?([^\s#].*?)\n?:\n((?: .*\n|\n(?= ))+)", re.MULTILINE)
_NO_PART = re.compile(r"^[^\s#]", re.MULTILINE)
_FORMAT = re.compile(r'^"?__metadata"?:\s+version: (\d+)', re.MULTILINE)
_VERSION = re.compile(r'^  version:? "?([^"\n]*)', re.MULTILINE)
_NEEDS = re.compile(r"^  (?:optionalD|d)ependencies:\n(?:    .*\n)+", re.MULTILINE)
_PEERS = re.compile(r"^  peerDependencies:\n(?:    .*\n)+", re.MULTILINE)
_NEED = re.compile(r'^    "?([^"\s:]+)"?:? "?(.*?)"?$', re.MULTILINE)
_OWN = ("workspace:", "link:", "portal:")


@dataclass
class Entry:
    descriptors: list[str]  # each `name@range`
    body: str
    start: int  # in the text

    @property
    def copy(self) -> Copy | None:
        alias, spec = _parts(self.descriptors[0])
        version = _VERSION.search(self.body)
        if not version or alias == "__metadata" or spec.startswith(_OWN):
            return None
        return Copy(Spec.of(spec).name or alias, version[1])

    @property
    def needs(self) -> list[tuple[str, str]]:
        return _NEED.findall("".join(_NEEDS.findall(self.body)))

    @property
    def peers(self) -> dict[str, str]:
        named = _NEED.findall("".join(_PEERS.findall(self.body)))
        return {alias: spec for alias, spec in named if alias not in dict(self.needs)}


def format_of(lockfile: str) -> int:
    """1 for Yarn 1's."""
    return int(found[1]) if (found := _FORMAT.search(lockfile)) else 1


class YarnLock:
    def __init__(self, path: str, text: str) -> None:
        text = text.lstrip("\ufeff").replace("\r\n", "\n") + "\n"
        if not text.strip() or _NO_PART.search(_ENTRY.sub("", text)):
            raise PackageError(f"{path} cannot be parsed; mend it first")
        self._is_classic = format_of(text) == 1
        self._head = text[: first.start()] if (first := _ENTRY.search(text)) else text
        self.entries = list(map(_entry_of, _ENTRY.finditer(text)))
        self._by_descriptor = {one: entry for entry in self.entries for one in entry.descriptors}

    def __str__(self) -> str:
        """Good for Yarn to read, which then writes it in its own way."""
        comma = '", "' if self._is_classic else ", "
        entries = (f'"{comma.join(entry.descriptors)}":\n{entry.body}' for entry in self.entries)
        return self._head + "\n".join(entries)

    def graph(self, declared: Iterable[Declared]) -> DependencyGraph:
        copies = [(entry, copy) for entry in self.entries if (copy := entry.copy)]
        asked: list[tuple[Copy | ManifestKey, str, str]] = [
            *((one.place, one.alias, one.spec) for one in declared),
            *((copy, *need) for entry, copy in copies for need in entry.needs),
        ]
        needs = (
            Need(holder, alias, spec, found)
            for holder, alias, spec in asked
            if (entry := self._entry(alias, spec)) and (found := entry.copy)
        )
        return DependencyGraph(
            tuple(dict.fromkeys(copy for _, copy in copies)),
            tuple(dict.fromkeys(needs)),
            None if self._is_classic else {copy: entry.peers for entry, copy in copies},
        )

    def ask(self, holder: Copy, alias: str, spec: str) -> None:
        """Changes what a locked package asks for."""
        line = re.compile(rf'^(    "?{re.escape(alias)}"?:? ).*', re.MULTILINE)

        def changed(section: re.Match[str]) -> str:
            return line.sub(lambda need: f'{need[1]}"{spec}"', section[0])

        for entry in self.entries:
            if entry.copy == holder:
                entry.body = _NEEDS.sub(changed, entry.body)

    def point(self, alias: str, spec: str, like: str) -> None:
        """Locks a range that has no entry yet to the release that another has."""
        if not self._entry(alias, spec) and (entry := self._entry(alias, like)):
            entry.descriptors.append(descriptor := self._descriptor(alias, spec))
            self._by_descriptor[descriptor] = entry

    def _entry(self, alias: str, spec: str) -> Entry | None:
        return self._by_descriptor.get(self._descriptor(alias, spec))

    def _descriptor(self, alias: str, spec: str) -> str:
        has_protocol = self._is_classic or ":" in spec
        return f"{alias}@{spec}" if has_protocol else f"{alias}@npm:{spec}"


def with_old_bodies(old: YarnLock, text: str) -> str:
    """Yarn 1 adds checksums and this host's addresses to entries that are otherwise the same."""
    bodies = {one: entry for entry in old.entries for one in entry.descriptors}

    def kept(found: re.Match[str]) -> str:
        now = _entry_of(found)
        were = (was for one in now.descriptors if (was := bodies.get(one)) and was.copy == now.copy)
        return f"{found[1]}:\n{next(were, now).body}"

    return _ENTRY.sub(kept, text)


def _entry_of(found: re.Match[str]) -> Entry:
    return Entry([one.strip('"') for one in found[1].split(", ")], found[2], found.start())


def _parts(descriptor: str) -> tuple[str, str]:
    name, _, spec = descriptor[1:].partition("@")
    return descriptor[:1] + name, spec
