"""Runs `cargo`, and reads what it learned of a crate's releases."""

import msgspec
from msgspec import Struct

from codefix.packages.cargo.requirements import admits
from codefix.packages.interface import PackageError, Site

# A repository's own configuration could otherwise name a program for Cargo to run while resolving.
_NO_WRAPPERS = {"RUSTC": "rustc", "RUSTC_WRAPPER": "", "RUSTC_WORKSPACE_WRAPPER": ""}


class _Need(Struct, frozen=True):
    name: str
    req: str
    package: str | None = None  # the real name of one that is renamed
    kind: str | None = None


class Release(Struct, frozen=True):
    """An entry of the registry's index."""

    vers: str
    deps: tuple[_Need, ...] = ()
    yanked: bool | None = None

    def requirements(self, crate: str) -> list[str]:
        needs = (need for need in self.deps if need.kind != "dev")
        return [need.req for need in needs if (need.package or need.name) == crate]

    def can_do_with(self, crate: str, old: str, new: str) -> bool:
        """Whether it would take the new version for the old, or has no use for the crate."""
        texts = self.requirements(crate)
        if for_old := [text for text in texts if admits(text, old)]:
            return all(admits(text, new) for text in for_old)
        return not texts or any(admits(text, new) for text in texts)


def cargo(site: Site, *arguments: str) -> str:
    return site.run("cargo", *arguments, env=_environment(site))


def cargo_succeeds(site: Site, *arguments: str) -> bool:
    return site.attempt("cargo", *arguments, env=_environment(site)).status == 0


def releases_of(site: Site, crate: str) -> dict[str, Release]:
    """No command lists them, but Cargo keeps the index entries of every crate that it resolved."""
    index = str(site.store / "registry/index")
    kept = site.run("find", index, "-type", "f", "-name", crate.lower(), "-exec", "cat", "{}", "+")
    entries = (entry for entry in kept.split("\0") if entry.startswith("{"))
    try:
        releases = [msgspec.json.decode(entry, type=Release) for entry in entries]
    except msgspec.MsgspecError:
        releases = []
    if not releases:
        raise PackageError(f"cannot read which releases of {crate} Cargo knows")
    return {release.vers: release for release in releases}


def _environment(site: Site) -> dict[str, str]:
    return {"CARGO_HOME": str(site.store), "CARGO_TERM_COLOR": "never", **_NO_WRAPPERS}
