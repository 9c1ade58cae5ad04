"""Java artifacts, with Maven."""

from collections.abc import Sequence
from posixpath import dirname

from codefix.packages.goal import UpgradeGoal
from codefix.packages.interface import Installed, Manifests, PackageError, PackageTool, Workdir
from codefix.packages.maven.command import KEEP_DEPENDENCY_PLUGIN, QUICK_START, UNTRACKED
from codefix.packages.maven.editing import declarations
from codefix.packages.maven.installing import install
from codefix.packages.maven.resolver import poms_at, resolve
from codefix.packages.maven.upgrade import MavenUpgrade
from codefix.source.folders import Folder
from codefix.source.poms import Poms
from sandbox.interface import SandboxSetup

_CONFIGURATION = (".mvn/maven.config", ".mvn/jvm.config", ".mvn/extensions.xml")


class Maven:
    name = "maven"
    ecosystem = "Maven"
    languages = ("java", "kotlin", "scala")

    def find(self, folder: Folder) -> Manifests | None:
        if not folder.has("pom.xml"):
            return None
        poms = Poms(folder.tree.read)
        top = poms.outermost(folder / "pom.xml")
        root = Folder(folder.tree, dirname(top) or ".")
        files = [path for module in poms.reactor(top) for path in poms.lineage(module)]
        files += [root / name for name in _CONFIGURATION if root.has(name)]
        unique = tuple(dict.fromkeys(files))
        return Manifests(self.name, root.path, unique, fetch=KEEP_DEPENDENCY_PLUGIN)

    def owning(self, folder: Folder, name: str) -> Manifests | None:
        return self.find(folder) if name == "pom.xml" else None

    def install(self, workdir: Workdir) -> None:
        install(workdir)

    def setup_for(self, installed: Installed) -> SandboxSetup:
        options = f"{QUICK_START} -Dmaven.repo.local={installed.store / 'repository'} {UNTRACKED}"
        return SandboxSetup(env={"MAVEN_OPTS": options, "MAVEN_ARGS": "--offline"})

    def versions(self, workdir: Workdir, package: str) -> Sequence[str]:
        if package.count(":") != 1:
            raise PackageError(f"the report names {package}, and Maven needs group:artifact")
        files = poms_at(workdir)
        resolution = resolve(workdir, files)
        if found := [use.version for use in resolution.uses if use.name == package]:
            return list(dict.fromkeys(found))
        if resolution.missing:
            name, version = min(resolution.missing)
            raise PackageError(f"Maven cannot fetch {name} {version}, which may bring in {package}")
        poms = Poms(files.get)
        if any(one.name == package for path in files for one in declarations(poms, path)):
            raise PackageError(
                f"a POM names {package}, but no module of the default build uses it: it may "
                "belong to a profile, or be managed for other projects"
            )
        return []

    def upgrade(self, workdir: Workdir, goal: UpgradeGoal) -> Sequence[str]:
        return MavenUpgrade(workdir, goal).make()

    def relock(self, workdir: Workdir) -> None:
        """Maven has no lockfile."""


TOOLS: tuple[PackageTool, ...] = (Maven(),)
