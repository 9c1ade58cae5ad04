"""Requirements files, and projects that have no lockfile."""

from collections.abc import Sequence

from codefix.folders import Folder
from codefix.packages.goal import Goal
from codefix.packages.interface import Installed, Manifests, PackageError, Site
from codefix.packages.python import ranges
from codefix.packages.python.pins import raise_pins, ranges_of
from codefix.packages.python.requirements import is_requirements_file, load
from sandbox.interface import BARE, Fittings


class Pip:
    name = "pip"
    ecosystem = "PyPI"
    languages = ("python",)

    def find(self, folder: Folder) -> Manifests | None:
        return None

    def owning(self, folder: Folder, name: str) -> Manifests | None:
        if not is_requirements_file(folder / name):
            return None
        return Manifests(self.name, folder.path, (folder / name,))

    def install(self, site: Site) -> None:
        pass

    def fit(self, installed: Installed) -> Fittings:
        return BARE

    def versions(self, site: Site, package: str) -> Sequence[str]:
        written = ranges_of(site, site.manifests.files, package)
        if floors := list(filter(None, map(ranges.floor, written))):
            return floors
        raise PackageError(f"{site.manifests.files[0]} does not pin {package}")

    def upgrade(self, site: Site, goal: Goal) -> Sequence[str]:
        def target_for(written: str) -> str | None:
            floor = ranges.floor(written)
            return goal.target(floor) if floor and goal.is_vulnerable(floor) else None

        if "--hash" in load(site.read, site.manifests.files[0]).text:
            raise PackageError(f"{goal.name} is pinned with hashes")
        return raise_pins(site, site.manifests.files, goal.name, target_for)
