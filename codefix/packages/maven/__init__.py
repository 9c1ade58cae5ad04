"""Java artifacts, with Maven."""

from collections.abc import Sequence
from functools import partial
from posixpath import dirname
from weakref import WeakKeyDictionary

from codefix.folders import Folder
from codefix.packages.goal import Goal
from codefix.packages.interface import Installed, Manifests, PackageError, PackageTool, Site
from codefix.packages.maven.command import KEEP_DEPENDENCY_PLUGIN, UNTRACKED
from codefix.packages.maven.editing import Files, declarations
from codefix.packages.maven.install import install
from codefix.packages.maven.poms import Poms
from codefix.packages.maven.resolver import Resolution, poms_at, resolve
from codefix.packages.maven.upgrade import Upgrade
from sandbox.interface import Fittings

_CONFIGURATION = (".mvn/maven.config", ".mvn/jvm.config", ".mvn/extensions.xml")


class Maven:
    name = "maven"
    ecosystem = "Maven"
    languages = ("java", "kotlin", "scala")

    def __init__(self) -> None:
        # Each answer takes Maven seconds, and an upgrade asks of the same POMs again and again.
        self._answers = WeakKeyDictionary[Site, dict[tuple[bytes, ...], Resolution]]()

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

    def install(self, site: Site) -> None:
        install(site)

    def fit(self, installed: Installed) -> Fittings:
        options = f"-Dmaven.repo.local={installed.store / 'repository'} {UNTRACKED}"
        return Fittings(env={"MAVEN_OPTS": options, "MAVEN_ARGS": "--offline"})

    def versions(self, site: Site, package: str) -> Sequence[str]:
        if package.count(":") != 1:
            raise PackageError(f"the report names {package}, and Maven needs group:artifact")
        files = poms_at(site)
        resolution = self._resolve(site, files)
        if found := [use.version for use in resolution.uses if use.name == package]:
            return list(dict.fromkeys(found))
        if resolution.missing:
            name, version = min(resolution.missing)
            raise PackageError(f"Maven cannot fetch {name} {version}, which may bring in {package}")
        if any(one.name == package for path in files for one in declarations(files, path)):
            raise PackageError(
                f"a POM names {package}, but no module of the default build uses it: it may "
                "belong to a profile, or be managed for other projects"
            )
        return []

    def upgrade(self, site: Site, goal: Goal) -> Sequence[str]:
        return Upgrade(site, goal, partial(self._resolve, site)).make()

    def _resolve(self, site: Site, files: Files) -> Resolution:
        answers = self._answers.setdefault(site, {})
        if (key := tuple(files.values())) not in answers:
            answers[key] = resolve(site, files)
        return answers[key]


TOOLS: tuple[PackageTool, ...] = (Maven(),)
