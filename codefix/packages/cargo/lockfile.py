"""Reads Cargo.lock, and keeps it in the format that it had."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

import msgspec
from msgspec import Struct

from codefix.packages.cargo.command import cargo_succeeds
from codefix.packages.cargo.manifest import parse
from codefix.packages.interface import PackageError, Site

_FORMAT = re.compile(rb"^version = \d+\r?\n(?:\r?\n)?", re.MULTILINE)


class Copy(Struct, frozen=True):
    name: str
    version: str
    source: str = ""  # empty for the repository's own crates
    dependencies: tuple[str, ...] = ()  # each a name, then a version if the name leaves a doubt

    @property
    def is_from_registry(self) -> bool:
        return self.source.startswith(("registry+", "sparse+"))

    @property
    def spec(self) -> str:
        return f"{self.name}@{self.version}"

    def needs(self, other: "Copy") -> bool:
        names = ([other.name], [other.name, other.version])
        return any(entry.split()[:2] in names for entry in self.dependencies)


class _Lockfile(Struct, frozen=True):
    package: tuple[Copy, ...]


def lock_path(site: Site) -> str:
    return str(PurePosixPath(site.manifests.root, "Cargo.lock"))


def is_locked(site: Site) -> bool:
    return lock_path(site) in site.manifests.files


def read_copies(site: Site) -> tuple[Copy, ...]:
    try:
        return msgspec.convert(parse(site.read(lock_path(site))), _Lockfile).package
    except msgspec.ValidationError:
        raise PackageError(
            f"{lock_path(site)} cannot be read: make it again with `cargo generate-lockfile`"
        ) from None


def keep_format(site: Site, before: bytes) -> Iterator[str]:
    """Cargo moves a lockfile that it changes to its newest format, which older ones cannot read.

    From the second on, the formats differ only in the line that names them and in git addresses.
    """
    path = lock_path(site)
    after = site.read(path) or b""
    old, new = (b"".join(_FORMAT.findall(content)[:1]) for content in (before, after))
    if old == new:
        return
    site.write(path, after.replace(new, old, 1))
    is_first_format = b"\n[metadata]" in before and b"\n[metadata]" not in after
    if is_first_format or not cargo_succeeds(site, "update", "--workspace", "--locked"):
        site.write(path, after)
        yield "Cargo rewrote Cargo.lock in its newer format, and the old one could not be kept."
