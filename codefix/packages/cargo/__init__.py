"""Rust crates, with Cargo."""

from collections.abc import Sequence

from codefix.folders import Folder
from codefix.packages.cargo.command import cargo
from codefix.packages.cargo.lockfile import is_locked, read_copies
from codefix.packages.cargo.manifest import requirements_in
from codefix.packages.cargo.requirements import floor_of
from codefix.packages.cargo.upgrade import raise_locked, raise_unlocked
from codefix.packages.cargo.workspace import Workspace
from codefix.packages.goal import Goal
from codefix.packages.interface import Installed, Manifests, PackageError, PackageTool, Site
from sandbox.interface import Fittings

_VENDORED = "vendored"


class Cargo:
    name = "cargo"
    ecosystem = "crates.io"
    languages = ("rust",)

    def find(self, folder: Folder) -> Manifests | None:
        if not folder.has("Cargo.toml"):
            return None
        workspace = Workspace(folder)
        options = (_VENDORED,) if workspace.is_vendored else ()
        return Manifests(self.name, workspace.root.path, workspace.files, workspace.stubs, options)

    def owning(self, folder: Folder, name: str) -> Manifests | None:
        return self.find(folder) if name in ("Cargo.toml", "Cargo.lock") else None

    def install(self, site: Site) -> None:
        if _VENDORED not in site.manifests.options:
            cargo(site, "fetch")

    def fit(self, installed: Installed) -> Fittings:
        return Fittings(env={"CARGO_HOME": str(installed.store), "CARGO_NET_OFFLINE": "true"})

    def versions(self, site: Site, package: str) -> Sequence[str]:
        """Without a lockfile, these are the lowest that the manifests allow."""
        if is_locked(site):
            return [copy.version for copy in read_copies(site) if copy.name == package]
        if floors := [floor_of(one.text) for one in requirements_in(site, package)]:
            return list(dict.fromkeys(floors))
        raise PackageError(
            f"no Cargo.toml asks for {package}, and without a Cargo.lock nothing holds its "
            "version: commit one",
            is_final=True,
        )

    def upgrade(self, site: Site, goal: Goal) -> Sequence[str]:
        if _VENDORED in site.manifests.options:
            raise PackageError(
                "the workspace vendors its crates, which CypherFix does not rewrite: run "
                f"`cargo update` for {goal.name}, then `cargo vendor`",
                is_final=True,
            )
        return list((raise_locked if is_locked(site) else raise_unlocked)(site, goal))


TOOLS: tuple[PackageTool, ...] = (Cargo(),)
