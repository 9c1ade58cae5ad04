"""Runs `cargo`, and reads what it writes: Cargo.lock, and the releases of a crate."""

import re
from collections.abc import Iterator

import msgspec
from msgspec import Struct

from codefix.packages.cargo.manifest import admits
from codefix.packages.downloads import Download
from codefix.packages.interface import PackageError, Workdir
from cypherfix_core.lockfiles.decoding import decode_toml

# A repository's own configuration could otherwise name a program for Cargo to run while resolving.
_NO_WRAPPERS = {"RUSTC": "rustc", "RUSTC_WRAPPER": "", "RUSTC_WORKSPACE_WRAPPER": ""}

_FORMAT = re.compile(rb"^version = \d+\r?\n(?:\r?\n)?", re.MULTILINE)


class _Dependency(Struct, frozen=True):
    name: str
    req: str
    package: str | None = None  # the real name of one that is renamed
    kind: str | None = None


class CrateRelease(Struct, frozen=True):
    """An entry of the registry's index."""

    vers: str
    deps: tuple[_Dependency, ...] = ()
    yanked: bool | None = None
    rust_version: str | None = None

    def requirements(self, crate: str) -> list[str]:
        needs = (need for need in self.deps if need.kind != "dev")
        return [need.req for need in needs if (need.package or need.name) == crate]

    def accepts(self, crate: str, old: str, new: str) -> bool:
        """Whether it would take the new version for the old, or has no use for the crate."""
        texts = self.requirements(crate)
        if for_old := [text for text in texts if admits(text, old)]:
            return all(admits(text, new) for text in for_old)
        return not texts or any(admits(text, new) for text in texts)


def cargo(workdir: Workdir, *arguments: str) -> str:
    return workdir.run("cargo", *arguments, env=_environment(workdir))


def cargo_succeeds(workdir: Workdir, *arguments: str) -> bool:
    return workdir.attempt("cargo", *arguments, env=_environment(workdir)).status == 0


def releases_of(workdir: Workdir, crate: str) -> dict[str, CrateRelease]:
    """No command lists them, but Cargo keeps the index entries of every crate that it resolved."""
    index = str(workdir.store / "registry/index")
    kept = workdir.run(
        "find", index, "-type", "f", "-name", crate.lower(), "-exec", "cat", "{}", "+"
    )
    entries = (entry for entry in kept.split("\0") if entry.startswith("{"))
    try:
        releases = [msgspec.json.decode(entry, type=CrateRelease) for entry in entries]
    except msgspec.MsgspecError:
        releases = []
    if not releases:
        raise PackageError(f"cannot read which releases of {crate} Cargo knows")
    return {release.vers: release for release in releases}


def _environment(workdir: Workdir) -> dict[str, str]:
    return {
        "CARGO_HOME": str(workdir.store),
        "CARGO_TERM_COLOR": "never",
        "CARGO_RESOLVER_INCOMPATIBLE_RUST_VERSIONS": "fallback",  # prefers what fits `rust-version`
        **_NO_WRAPPERS,
    }


class LockedCrate(Struct, frozen=True):
    name: str
    version: str
    source: str = ""  # empty for the repository's own crates
    dependencies: tuple[str, ...] = ()  # each a name, then a version if the name leaves a doubt
    checksum: str = ""

    @property
    def is_from_registry(self) -> bool:
        return self.source.startswith(("registry+", "sparse+"))

    @property
    def spec(self) -> str:
        return f"{self.name}@{self.version}"

    def needs(self, other: "LockedCrate") -> bool:
        names = ([other.name], [other.name, other.version])
        return any(entry.split()[:2] in names for entry in self.dependencies)


class _Lockfile(Struct, frozen=True):
    package: tuple[LockedCrate, ...]


def lock_path(workdir: Workdir) -> str:
    return workdir.manifests.path("Cargo.lock")


def is_locked(workdir: Workdir) -> bool:
    return lock_path(workdir) in workdir.manifests.files


def read_copies(workdir: Workdir) -> tuple[LockedCrate, ...]:
    path = lock_path(workdir)
    try:
        text = (workdir.read(path) or b"").decode()
        return msgspec.convert(decode_toml(path, text), _Lockfile).package
    except (PackageError, ValueError):
        raise PackageError(
            f"{path} cannot be read: make it again with `cargo generate-lockfile`"
        ) from None


def share_downloads(workdir: Workdir) -> None:
    """Cargo keeps a registry's crates under the name that it has given to the registry's index."""
    cargo_succeeds(workdir, "update", "--workspace", "--dry-run")  # which reads the index
    indexes = workdir.attempt("ls", str(workdir.store / "registry/index"))
    crates = [copy for copy in read_copies(workdir) if copy.checksum]
    for index in () if indexes.failed else indexes.output.split():
        archives = (Download(f"{c.name}-{c.version}.crate", "sha256", c.checksum) for c in crates)
        workdir.share(workdir.store / "registry/cache" / index, archives)


def keep_format(workdir: Workdir, before: bytes) -> Iterator[str]:
    """Cargo moves a lockfile that it changes to its newest format, which older ones cannot read.

    From the second on, the formats differ only in the line that names them and in git addresses.
    """
    path = lock_path(workdir)
    after = workdir.read(path) or b""
    old, new = (b"".join(_FORMAT.findall(content)[:1]) for content in (before, after))
    if old == new:
        return
    workdir.write(path, after.replace(new, old, 1))
    is_first_format = b"\n[metadata]" in before and b"\n[metadata]" not in after
    if is_first_format or not cargo_succeeds(workdir, "update", "--workspace", "--locked"):
        workdir.write(path, after)
        yield "Cargo rewrote Cargo.lock in its newer format, and the old one could not be kept."
