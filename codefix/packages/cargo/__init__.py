"""Rust crates, with Cargo."""

from collections.abc import Sequence

from codefix.packages.cargo.command import (
    cargo,
    is_locked,
    keep_format,
    lock_path,
    read_copies,
    share_downloads,
)
from codefix.packages.cargo.manifest import floor_of, requirements_in
from codefix.packages.cargo.upgrade import upgrade_locked, upgrade_unlocked
from codefix.packages.cargo.workspace import CargoWorkspace
from codefix.packages.goal import UpgradeGoal
from codefix.packages.interface import Installed, Manifests, PackageError, PackageTool, Workdir
from codefix.source.folders import Folder
from sandbox.interface import SandboxSetup

_VENDORED = "vendored"


class Cargo:
    name = "cargo"
    ecosystem = "crates.io"
    languages = ("rust",)

    def find(self, folder: Folder) -> Manifests | None:
        if not folder.has("Cargo.toml"):
            return None
        workspace = CargoWorkspace(folder)
        options = (_VENDORED,) if workspace.is_vendored else ()
        return Manifests(self.name, workspace.root.path, workspace.files, workspace.stubs, options)

    def owning(self, folder: Folder, name: str) -> Manifests | None:
        return self.find(folder) if name in ("Cargo.toml", "Cargo.lock") else None

    def install(self, workdir: Workdir) -> None:
        if _VENDORED not in workdir.manifests.options:
            if is_locked(workdir):
                share_downloads(workdir)
            cargo(workdir, "fetch")

    def setup_for(self, installed: Installed) -> SandboxSetup:
        return SandboxSetup(env={"CARGO_HOME": str(installed.store), "CARGO_NET_OFFLINE": "true"})

    def versions(self, workdir: Workdir, package: str) -> Sequence[str]:
        """Without a lockfile, these are the lowest that the manifests allow."""
        if is_locked(workdir):
            return [copy.version for copy in read_copies(workdir) if copy.name == package]
        if floors := [floor_of(one.text) for one in requirements_in(workdir, package)]:
            return list(dict.fromkeys(floors))
        raise PackageError(
            f"no Cargo.toml asks for {package}, and without a Cargo.lock nothing holds its "
            "version: commit one",
            is_final=True,
        )

    def upgrade(self, workdir: Workdir, goal: UpgradeGoal) -> Sequence[str]:
        _refuse_vendored(workdir, goal.name)
        return list((upgrade_locked if is_locked(workdir) else upgrade_unlocked)(workdir, goal))

    def relock(self, workdir: Workdir) -> None:
        _refuse_vendored(workdir, "the change")
        if before := workdir.read(lock_path(workdir)):
            cargo(workdir, "update", "--workspace")
            list(keep_format(workdir, before))


def _refuse_vendored(workdir: Workdir, subject: str) -> None:
    if _VENDORED in workdir.manifests.options:
        raise PackageError(
            "the workspace vendors its crates, which CypherFix does not rewrite: run "
            f"`cargo update` for {subject}, then `cargo vendor`",
            is_final=True,
        )


TOOLS: tuple[PackageTool, ...] = (Cargo(),)
