"""Go modules, with the `go` command."""

from collections.abc import Sequence

from msgspec.structs import replace

from codefix.packages.go.command import Module, checksummed_versions, share_downloads
from codefix.packages.go.layout import dependents_of, folders_needed, workspace_of
from codefix.packages.go.toolchain import fetch_toolchain, keep_standard_library
from codefix.packages.go.upgrade import update_go_sum, upgrade_module
from codefix.packages.goal import UpgradeGoal
from codefix.packages.interface import Installed, Manifests, PackageError, PackageTool, Workdir
from codefix.source.folders import Folder
from cypherfix_core.lockfiles.go_mod import GoMod
from cypherfix_core.versions import parse_versions
from sandbox.interface import SandboxSetup

_VENDORED = "vendored"
_FEW_FILES = 10
_GO_ITSELF = ("stdlib", "toolchain", "go")


class Go:
    name = "go"
    ecosystem = "Go"
    languages = ("go",)

    def find(self, folder: Folder) -> Manifests | None:
        if workspace := workspace_of(folder):
            return self._manifests(workspace, "go.work", "go.work.sum")
        return self._manifests(folder, "go.mod", "go.sum") if folder.has("go.mod") else None

    def owning(self, folder: Folder, name: str) -> Manifests | None:
        """With the modules that take this one from its folder, and the workspaces that use any."""
        if name not in ("go.mod", "go.sum") or not folder.has("go.mod"):
            return None
        own, dependents = self._manifests(folder, "go.mod", "go.sum"), dependents_of(folder)
        files = [one / name for one in dependents for name in ("go.mod", "go.sum")]
        workspaces = filter(None, map(workspace_of, [folder, *dependents]))
        files += [one / "go.work" for one in workspaces]
        return replace(own, files=tuple(dict.fromkeys([*own.files, *files])))

    def _manifests(self, root: Folder, manifest: str, sums: str) -> Manifests:
        others = folders_needed(root, manifest)
        files = [root / manifest, root / sums]
        files += [one / name for one in others for name in ("go.mod", "go.sum") if one.has(name)]
        is_whole = sum(name.endswith(".go") for name in root.files) > _FEW_FILES
        return Manifests(
            self.name,
            root.path,
            tuple(dict.fromkeys(files)),
            options=(_VENDORED,) if root.has("vendor/modules.txt") else (),
            fetch=keep_standard_library(is_whole=is_whole),
            runtime=fetch_toolchain(GoMod(root.text(manifest)).language, is_whole=is_whole),
        )

    def install(self, workdir: Workdir) -> None:
        if _VENDORED not in workdir.manifests.options:
            share_downloads(workdir)
            Module(workdir).go("mod", "download", workspace=True)

    def setup_for(self, installed: Installed) -> SandboxSetup:
        cache = str(installed.store / "modules")
        return SandboxSetup(env={"GOMODCACHE": cache, "GOPROXY": "off", "GOTOOLCHAIN": "local"})

    def versions(self, workdir: Workdir, package: str) -> Sequence[str]:
        if package in _GO_ITSELF:
            raise PackageError(
                f"{package} is part of Go itself: build with a newer Go, which go.mod alone "
                "cannot bring about",
                is_final=True,
            )
        module = Module(workdir).read()
        if (replacement := module.replacement_of(package)) and replacement.new != package:
            raise PackageError(
                f"go.mod replaces {package} with {replacement.new}: bring the fix into that, or "
                "drop the replacement",
                is_final=True,
            )
        found = [version for path, version in module.built() if path == package]
        if found or module.lists_every_module or not module.requirements:
            return found
        if not (sums := workdir.read(Module(workdir).go_sum)):
            raise PackageError("go.mod is older than Go 1.17 and has no go.sum: run `go mod tidy`")
        versions = sorted(parse_versions(checksummed_versions(sums, package), self.ecosystem))
        return [version.text for version in versions[-1:]]

    def upgrade(self, workdir: Workdir, goal: UpgradeGoal) -> Sequence[str]:
        _refuse_vendored(workdir, goal.name)
        vulnerable = filter(goal.is_vulnerable, self.versions(workdir, goal.name))
        return [note for version in vulnerable for note in upgrade_module(workdir, goal, version)]

    def relock(self, workdir: Workdir) -> None:
        _refuse_vendored(workdir, "the change")
        share_downloads(workdir)
        update_go_sum(workdir)


def _refuse_vendored(workdir: Workdir, subject: str) -> None:
    if _VENDORED in workdir.manifests.options:
        raise PackageError(
            "the module vendors its dependencies, which CypherFix does not rewrite: run "
            f"`go get` for {subject}, then `go mod vendor`",
            is_final=True,
        )


TOOLS: tuple[PackageTool, ...] = (Go(),)
