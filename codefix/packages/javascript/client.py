"""The base class for running npm, pnpm or Yarn on a repository's manifests."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath
from posixpath import basename, dirname, relpath
from typing import Any, ClassVar

from msgspec.structs import replace

from codefix.packages.interface import Manifests, PackageError, Workdir
from codefix.packages.javascript.documents import put
from codefix.packages.javascript.failures import explained
from codefix.packages.javascript.layout import LOCKFILES
from codefix.packages.javascript.manifest import (
    BERRY_SETTINGS,
    MANIFEST,
    PNPM_WORKSPACE,
    SETTINGS,
    Manifest,
    credentials_in,
    strings_in,
)
from cypherfix_core.lockfiles.decoding import decode
from cypherfix_core.lockfiles.javascript.graph import (
    Copy,
    Declared,
    DependencyGraph,
    ManifestKey,
    PlannedPin,
)
from cypherfix_core.lockfiles.javascript.ranges import NAME
from cypherfix_core.masking import mask
from sandbox.interface import CHECKOUT

SCRIPTS = ".cypherfix"  # a folder of the workdir that no change includes

_QUIET = {"CI": "true", "NO_COLOR": "1", "FORCE_COLOR": "0", "npm_config_update_notifier": "false"}
_NO_SCRIPTS = {"npm_config_ignore_scripts": "true", "YARN_ENABLE_SCRIPTS": "false"}
_OVERRIDDEN = re.compile(rf"(?:^|[>/])({NAME})(?:@(?:[<>]=?\s?\d|[^>/])*)?$")
_DEEPEST_OVERRIDE = 8


class Client(ABC):
    settings: ClassVar[tuple[str, ...]] = (".npmrc",)  # the files that it reads in the root
    files_it_may_add: ClassVar[tuple[str, ...]] = ()
    env: ClassVar[Mapping[str, str]] = {}  # for its commands here, and for those of test scripts

    def __init__(self, workdir: Workdir) -> None:
        self.workdir = workdir
        self.root = workdir.manifests.root
        self.path = workdir.manifests.path
        locks = (path for path in workdir.manifests.files if basename(path) in LOCKFILES)
        self.lockfile = next(locks, "")

    @abstractmethod
    def install(self) -> None: ...

    @abstractmethod
    def graph(self) -> DependencyGraph: ...

    @abstractmethod
    def lock(self, pins: Sequence[PlannedPin]) -> None:
        """Makes each pin's need resolve to its version, and leaves its `spec` in its place."""

    @abstractmethod
    def resolve(self) -> None:
        """Brings the lockfile up to date with the manifests, and runs no script."""

    @abstractmethod
    def override_place(self, parent: Copy, alias: str) -> ManifestKey: ...

    @abstractmethod
    def finish(self, original: str) -> Sequence[str]:
        """Gives the lockfile the original's style and addresses. Returns notes for a reviewer."""

    def text(self, path: str) -> str:
        return (self.workdir.read(path) or b"").decode(errors="surrogateescape")

    def save(self, path: str, text: str) -> None:
        self.workdir.write(path, text.encode(errors="surrogateescape"))

    def script(self, name: str) -> str:
        """Leaves one of the scripts in this folder for a command, and gives its path there."""
        self.save(path := f"{SCRIPTS}/{name}", Path(__file__).with_name(name).read_text())
        return str(CHECKOUT / path)

    def document(self, name: str) -> dict[str, Any]:
        """Empty if the root has no such file."""
        text = self.text(path := self.path(name))
        return decode(path, text, dict[str, Any]) if text else {}

    def put(self, place: ManifestKey, value: str) -> None:
        self.save(place.path, put(place.path, self.text(place.path), place.keys, value))

    def declare(self, pins: Sequence[PlannedPin], *, exactly: bool) -> None:
        for pin in pins:
            if isinstance(pin.need.holder, ManifestKey):
                self.put(pin.need.holder, pin.exact if exactly else pin.spec)

    def run(self, *command: str, env: Mapping[str, str] | None = None) -> str:
        """Undoes what the tool does to any manifest, for Yarn tidies them."""
        kept = {path: self.workdir.read(path) for path in self.workdir.manifests.files}
        all_env = {**_QUIET, **blank_variables(self.workdir.manifests), **self.env, **(env or {})}
        if self.workdir.manifests.is_lenient:
            all_env |= _NO_SCRIPTS
        ran = self.workdir.attempt(*command, env=all_env)
        if ran.failed:
            output = self.masked(ran.output)
            raise explained(self.workdir.manifests.tool, replace(ran, output=output))
        for path, content in kept.items():
            if path != self.lockfile:
                self.put_back(path, content)
        return ran.output

    def put_back(self, path: str, content: bytes | None) -> None:
        if content is None:
            self.workdir.remove(path)
        else:
            self.workdir.write(path, content)

    def masked(self, text: str) -> str:
        return mask(text, credentials_in(self.text(self.path(name)) for name in SETTINGS))

    def declared(self) -> Iterator[Declared]:
        for path in self.workdir.manifests.files:
            if basename(path) != MANIFEST:
                continue
            folder, seen = relpath(f"/{dirname(path)}", f"/{self.root}"), set()
            for section, alias, spec in decode(path, self.text(path), Manifest).declared:
                if section == "peerDependencies" and alias in seen:
                    continue  # it only tells what the package's users may bring
                seen.add(alias)
                place = ManifestKey(path, (section, alias))
                if spec.startswith("catalog:"):
                    place, spec = self._in_catalog(spec.removeprefix("catalog:"), alias)
                yield Declared(place, folder, alias, spec)

    def overrides(self) -> Iterator[Declared]:
        """Yields the overrides that the repository already has."""
        for name, keys in self.override_tables:
            for found, spec in strings_in(self.document(name), _DEEPEST_OVERRIDE):
                inner = [key for key in found[len(keys) :] if key != "."]
                if found[: len(keys)] == keys and inner and (of := _OVERRIDDEN.search(inner[-1])):
                    yield Declared(ManifestKey(self.path(name), found), ".", of[1], spec)

    @property
    @abstractmethod
    def override_tables(self) -> Sequence[tuple[str, tuple[str, ...]]]:
        """Where overrides can be written: a file in the root, and the keys within it."""

    def _in_catalog(self, catalog: str, alias: str) -> tuple[ManifestKey, str]:
        wanted: list[tuple[str, ...]] = [("catalogs", catalog or "default", alias)]
        wanted += [("catalog", alias)] if catalog in ("", "default") else []
        for name in (PNPM_WORKSPACE, BERRY_SETTINGS):
            for keys, spec in strings_in(self.document(name), depth=3):
                if keys in wanted:
                    return ManifestKey(self.path(name), keys), spec
        raise PackageError(f"no catalog has {alias}, which a manifest takes from one")


def package_folders(manifests: Manifests) -> list[PurePosixPath]:
    return [file.parent for file in map(PurePosixPath, manifests.files) if file.name == MANIFEST]


def blank_variables(manifests: Manifests) -> dict[str, str]:
    """Yarn and pnpm stumble over settings that take a token from a variable which is not set."""
    return dict.fromkeys(manifests.options, "")
