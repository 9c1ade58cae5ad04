"""Java artifacts, with Gradle."""

import re
from collections.abc import Sequence
from posixpath import basename, normpath

from codefix.packages.goal import UpgradeGoal
from codefix.packages.gradle.command import LAUNCHER, install, relock, resolve
from codefix.packages.gradle.editing import LOCKFILE, locked
from codefix.packages.gradle.upgrade import GradleUpgrade
from codefix.packages.interface import Installed, Manifests, PackageError, PackageTool, Workdir
from codefix.source.folders import Folder
from sandbox.interface import SandboxSetup

SCRIPTS = ("build.gradle", "build.gradle.kts")
SETTINGS = ("settings.gradle", "settings.gradle.kts")

_MANIFEST = re.compile(
    r"\.gradle(\.kts)?$|gradle\.(lockfile|properties)$|\.versions\.toml$"
    r"|(^|/)gradle/([^/]+\.(properties|toml)|verification-[^/]+)$"
)
_INCLUDED_BUILD = re.compile(r"""includeBuild\W{1,4}?["']([^"'$]+)["']""")


def root_of(folder: Folder) -> Folder:
    return next((one for one in folder.upward() if one.has(*SETTINGS)), folder)


class Gradle:
    name = "gradle"
    ecosystem = "Maven"
    languages = ("java", "kotlin", "scala")

    def find(self, folder: Folder) -> Manifests | None:
        if not folder.has(*SCRIPTS, *SETTINGS):
            return None
        root = root_of(folder)
        included = _INCLUDED_BUILD.findall("".join(map(root.text, SETTINGS)))
        # Their sources are compiled before any script can run.
        logic = tuple(f"{normpath(name)}/" for name in ("buildSrc", *included))
        files = [
            name
            for name in root.files
            if name.startswith(logic) or (_MANIFEST.search(name) and "/src/" not in f"/{name}")
        ]
        # Gradle wants each project's folder, even one without a script.
        folders = dict.fromkeys(
            name.partition("/src/")[0] for name in root.files if "/src/" in name
        )
        stubs = tuple(root / f"{name}/.keep" for name in folders)
        paths = tuple(root / name for name in files)
        return Manifests(self.name, root.path, paths, stubs, fetch=LAUNCHER)

    def owning(self, folder: Folder, name: str) -> Manifests | None:
        if not _MANIFEST.search(name):
            return None
        return next(filter(None, map(self.find, folder.upward())), None)

    def install(self, workdir: Workdir) -> None:
        install(workdir)

    def setup_for(self, installed: Installed) -> SandboxSetup:
        return SandboxSetup(env={"GRADLE_RO_DEP_CACHE": str(installed.store)})

    def versions(self, workdir: Workdir, package: str) -> Sequence[str]:
        if package.count(":") != 1:
            raise PackageError(f"the report names {package}, and Gradle needs group:artifact")
        if found := [
            version
            for path in _lockfiles(workdir)
            for version in locked(workdir.read(path), package)
        ]:
            return list(dict.fromkeys(found))
        tree = resolve(workdir).tree
        if found := [use.version for use in tree.uses if use.name == package]:
            return list(dict.fromkeys(found))
        if tree.missing:
            name, version = min(tree.missing)
            raise PackageError(
                f"Gradle cannot resolve {name} {version}, which may bring in {package}"
            )
        if any(package.encode() in (workdir.read(path) or b"") for path in workdir.manifests.files):
            raise PackageError(
                f"the build names {package}, but no project uses it: it may belong to a plug-in "
                "or to the build's own code"
            )
        return []

    def upgrade(self, workdir: Workdir, goal: UpgradeGoal) -> Sequence[str]:
        return GradleUpgrade(workdir, goal).make()

    def relock(self, workdir: Workdir) -> None:
        if _lockfiles(workdir) and (missing := relock(workdir).tree.missing):
            raise PackageError("Gradle cannot resolve {} {}".format(*min(missing)))


def _lockfiles(workdir: Workdir) -> list[str]:
    return [path for path in workdir.manifests.files if basename(path) == LOCKFILE]


TOOLS: tuple[PackageTool, ...] = (Gradle(),)
