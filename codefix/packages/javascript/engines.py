"""Tells whether a release runs on the project's own versions of Node.js."""

import re
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath
from posixpath import basename

from codefix.packages.javascript.client import Client
from codefix.packages.javascript.manifest import MANIFEST, Manifest
from codefix.packages.javascript.registry import Registry, Release
from cypherfix_core import semver
from cypherfix_core.lockfiles.decoding import decode
from cypherfix_core.lockfiles.javascript.graph import Copy, DependencyGraph

_LOWER_BOUND = re.compile(r"(?<![<\d.])(?<!<=)(?<!< )(?<!<= )(\d+)(?:\.(\d+))?(?:\.(\d+))?")
_VERSION_FILES = (".nvmrc", ".node-version")
_NAMED = re.compile(r"^\s*(?:v?(\d+(?:\.\d+){0,2})|lts/([a-z]+))(?:\.x)*\s*(?:#.*)?$", re.M | re.I)
_LTS_NAMES = "argon boron carbon dubnium erbium fermium gallium hydrogen iron jod krypton"
_LTS = {name: str(4 + 2 * index) for index, name in enumerate(_LTS_NAMES.split())}


def version_in(text: str) -> str:
    """What a `.nvmrc` names. Nothing for `node` or `lts/*`, which follow the newest release."""
    found = _NAMED.search(text.removeprefix("\ufeff"))
    return (found[1] or _LTS.get(found[2].lower(), "")) if found else ""


def oldest_runtimes(allowed: str) -> Iterator[str]:
    """One for each alternative. `>=18` and `>=18.0.0` name a line, so its last release counts."""
    for found in filter(None, map(_LOWER_BOUND.search, allowed.split("||"))):
        major, minor, patch = (int(part) for part in found.groups("0"))
        readings = [f"{major}.999.999"] * (not minor) + [f"{major}.{minor}.999"] * (not patch)
        readings.append(f"{major}.{minor}.{patch}")
        yield from [one for one in readings if semver.in_range(allowed, one)][:1]


class Engines:
    def __init__(self, client: Client, registry: Registry, base: DependencyGraph) -> None:
        self._registry = registry
        self._base = base
        paths = [path for path in client.workdir.manifests.files if basename(path) == MANIFEST]
        named = {path: decode(path, client.text(path), Manifest).node for path in paths}
        root = client.path(MANIFEST)
        self._runtimes = {
            runtime: f"`engines` in {path} allows {named[path]}"
            for path in ([root] if named.get(root) else paths)
            for runtime in oldest_runtimes(named[path])
        } or _in_version_file(client)

    def __bool__(self) -> bool:
        return bool(self._runtimes)

    def conflict(self, name: str, release: Release, holders: Iterable[Copy] = ()) -> str | None:
        """A runtime does not count if the package's present copies, or its holders, lack it too."""
        if not (lost := set(self._lacking(release))):
            return None
        others = [*(copy for copy in self._base.copies if copy.name == name), *holders]
        self._registry.fetch(others)
        for copy in others:
            lost -= set(self._lacking(self._registry.release(copy.name, copy.version)))
        if not lost:
            return None
        needs = f"{name} {release.version} needs Node.js {release.node}"
        return f"{needs}, and {self._runtimes[min(lost)]}"

    def _lacking(self, release: Release | None) -> list[str]:
        if not release or not release.node or not semver.is_range(release.node):
            return []
        return [one for one in self._runtimes if not semver.in_range(release.node, one)]


def _in_version_file(client: Client) -> dict[str, str]:
    """The nearest at or above the workspace counts, as it does for nvm."""
    root = PurePosixPath(client.root)
    for path in (folder / name for folder in (root, *root.parents) for name in _VERSION_FILES):
        if text := client.text(str(path)):
            version = version_in(text)
            return dict.fromkeys(oldest_runtimes(version), f"{path} names {version}")
    return {}
