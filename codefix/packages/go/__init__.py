"""Go modules, with the `go` command."""

from collections.abc import Sequence

from codefix.folders import Folder
from codefix.packages.go.command import go, keep_standard_library
from codefix.packages.go.files import GoMod, folders_needed, summed, workspace_of
from codefix.packages.go.upgrade import raise_module
from codefix.packages.goal import Goal
from codefix.packages.interface import Installed, Manifests, PackageError, PackageTool, Site
from cypherfix_core.versions import parse_versions
from sandbox.interface import Fittings

_VENDORED = "vendored"
_GO_ITSELF = ("stdlib", "toolchain", "go")


class Go:
    name = "go"
    ecosystem = "Go"
    languages = ("go",)

    def find(self, folder: Folder) -> Manifests | None:
        if workspace := workspace_of(folder):
            return self._manifests(workspace, "go.work", "go.work.sum")
        return self.owning(folder, "go.mod")

    def owning(self, folder: Folder, name: str) -> Manifests | None:
        is_mine = name in ("go.mod", "go.sum") and folder.has("go.mod")
        return self._manifests(folder, "go.mod", "go.sum") if is_mine else None

    def _manifests(self, root: Folder, manifest: str, sums: str) -> Manifests:
        others = folders_needed(root, manifest)
        files = [root / manifest, root / sums]
        files += [one / name for one in others for name in ("go.mod", "go.sum") if one.has(name)]
        return Manifests(
            self.name,
            root.path,
            tuple(dict.fromkeys(files)),
            options=(_VENDORED,) if root.has("vendor/modules.txt") else (),
            fetch=keep_standard_library(sum(name.endswith(".go") for name in root.files)),
        )

    def install(self, site: Site) -> None:
        if _VENDORED not in site.manifests.options:
            go(site, "mod", "download", workspace=True)

    def fit(self, installed: Installed) -> Fittings:
        cache = str(installed.store / "modules")
        return Fittings(env={"GOMODCACHE": cache, "GOPROXY": "off", "GOTOOLCHAIN": "local"})

    def versions(self, site: Site, package: str) -> Sequence[str]:
        if package in _GO_ITSELF:
            raise PackageError(
                f"{package} is part of Go itself: build with a newer Go, which go.mod alone "
                "cannot bring about",
                is_final=True,
            )
        module = GoMod.at(site)
        if (replacement := module.replacement_of(package)) and replacement.new != package:
            raise PackageError(
                f"go.mod replaces {package} with {replacement.new}: bring the fix into that, or "
                "drop the replacement",
                is_final=True,
            )
        found = [version for path, version in module.built() if path == package]
        if found or module.lists_every_module or not module.requirements:
            return found
        if not (sums := site.read(site.manifests.files[1])):
            raise PackageError("go.mod is older than Go 1.17 and has no go.sum: run `go mod tidy`")
        versions = sorted(parse_versions(summed(sums, package), self.ecosystem))
        return [version.text for version in versions[-1:]]

    def upgrade(self, site: Site, goal: Goal) -> Sequence[str]:
        if _VENDORED in site.manifests.options:
            raise PackageError(
                f"the module vendors its dependencies, which CypherFix does not rewrite: run "
                f"`go get` for {goal.name}, then `go mod vendor`",
                is_final=True,
            )
        vulnerable = filter(goal.is_vulnerable, self.versions(site, goal.name))
        return [note for version in vulnerable for note in raise_module(site, goal, version)]


TOOLS: tuple[PackageTool, ...] = (Go(),)
