"""A tree as it is after some edits."""

from collections.abc import Collection, Sequence

from cypherfix_core.records.changes import Edit
from cypherfix_core.records.repositories import Tree


class EditedTree:
    def __init__(self, tree: Tree, edits: Sequence[Edit]) -> None:
        self._tree = tree
        self._edited = {edit.path: edit.after for edit in edits}
        deleted = {edit.path for edit in edits if edit.after is None}
        self.paths: Collection[str] = {*tree.paths, *self._edited} - deleted

    @property
    def misnamed(self) -> Collection[str]:
        return self._tree.misnamed

    def read(self, path: str) -> bytes | None:
        return self._edited[path] if path in self._edited else self._tree.read(path)
