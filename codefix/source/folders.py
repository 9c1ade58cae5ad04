"""One folder of a repository's tree."""

from functools import cached_property
from pathlib import PurePosixPath
from posixpath import normpath

from cypherfix_core.records.repositories import Tree


class Folder:
    """A folder of the repository that may be a project's root. Names are relative to it."""

    def __init__(self, tree: Tree, path: str) -> None:
        self.tree = tree
        self.path = path

    def __truediv__(self, name: str) -> str:
        return normpath(f"{self.path}/{name}")

    def has(self, *names: str) -> bool:
        return any(self / name in self.tree.paths for name in names)

    def upward(self) -> list["Folder"]:
        """Itself, and then each folder above it."""
        above = PurePosixPath(self.path).parents
        return [self, *(Folder(self.tree, str(place)) for place in above)]

    def text(self, name: str) -> str:
        return (self.tree.read(self / name) or b"").decode("utf-8-sig", errors="replace")

    @cached_property
    def files(self) -> list[str]:
        """All the files below it, at any depth."""
        prefix = "" if self.path == "." else f"{self.path}/"
        return sorted(p.removeprefix(prefix) for p in self.tree.paths if p.startswith(prefix))
