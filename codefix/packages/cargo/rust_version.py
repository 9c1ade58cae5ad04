"""Holds an upgrade to the `rust-version` that the repository's crates promise to build with."""

import re
from collections.abc import Callable, Sequence

from msgspec import Struct

from codefix.packages.cargo.command import CrateRelease, LockedCrate
from codefix.packages.cargo.manifest import parse
from codefix.packages.interface import PackageError, Workdir
from codefix.packages.tables import value_at


class RustVersion(Struct, frozen=True):
    text: str
    path: str  # of the manifest that has it

    def allows(self, release: CrateRelease | None) -> bool:
        return release is None or _order(release.rust_version or "") <= _order(self.text)

    def require(self, crate: str, release: CrateRelease | None) -> None:
        if release and not self.allows(release):
            raise PackageError(
                f"{crate} {release.vers} needs Rust {release.rust_version}, and {self.path} has "
                f"rust-version {self.text}: raise that first",
                is_final=True,
            )


class RustVersions:
    def __init__(
        self, workdir: Workdir, releases: Callable[[str], dict[str, CrateRelease]]
    ) -> None:
        self._releases = releases
        paths = (path for path in workdir.manifests.files if path.endswith("Cargo.toml"))
        manifests = {path: parse(workdir.read(path)) for path in paths}
        self._declared = {
            value_at(data, "package", "name"): found
            for path, data in manifests.items()
            if (found := _declared(path, manifests, workdir.manifests.path("Cargo.toml")))
        }

    def lowest_for(self, copy: LockedCrate, copies: Sequence[LockedCrate]) -> RustVersion | None:
        """That of the repository's crates which use the copy, directly or through others."""
        users = [copy] if self._declared else []
        for user in users:
            users += [one for one in copies if one.needs(user) and one not in users]
        found = (self._declared.get(one.name) for one in users if not one.source)
        return min(filter(None, found), key=lambda one: _order(one.text), default=None)

    def check(self, before: Sequence[LockedCrate], after: Sequence[LockedCrate]) -> None:
        """A crate that asked for too new a Rust already is no fault of the upgrade."""
        for copy in (one for one in after if one.is_from_registry and one not in before):
            if limit := self.lowest_for(copy, after):
                releases = self._releases(copy.name)
                old = (one for one in before if one.name == copy.name and one not in after)
                if all(limit.allows(releases.get(one.version)) for one in old):
                    limit.require(copy.name, releases.get(copy.version))


def _declared(path: str, manifests: dict[str, dict[str, object]], root: str) -> RustVersion | None:
    text = value_at(manifests[path], "package", "rust-version")
    if value_at(text, "workspace"):
        path, text = root, value_at(manifests.get(root), "workspace", "package", "rust-version")
    return RustVersion(text, path) if isinstance(text, str) else None


def _order(version: str) -> list[int]:
    return [*map(int, re.findall(r"\d{1,9}", version)), 0, 0, 0][:3]
