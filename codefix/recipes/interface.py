"""What a recipe answers: edits for the findings it can fix, and a reason for each of the rest."""

from collections.abc import Sequence
from typing import Protocol

from msgspec import Struct

from cypherfix_core.records.changes import Edit, Origin
from cypherfix_core.records.findings import Finding
from cypherfix_core.records.repositories import Tree


class Declined(Struct, frozen=True):
    finding_id: str
    reason: str
    already_fixed: bool = False  # there is nothing left to change
    needs_person: bool = False  # a model would do no better


class Proposal(Struct, frozen=True):
    """Every finding is in `fixed` or in `declined`. There are edits exactly when some are fixed."""

    edits: tuple[Edit, ...]
    origin: Origin
    summary: str
    fixed: tuple[str, ...]
    declined: tuple[Declined, ...]


class UnsureError(Exception):
    """A recipe cannot be sure of a change. The message is the reason that a reviewer reads."""


class Recipe(Protocol):
    @property
    def origin(self) -> Origin: ...

    def covers(self, finding: Finding) -> bool:
        """Whether this is the recipe for the finding, judged without reading any file."""

    def propose(self, findings: Sequence[Finding], path: str, tree: Tree) -> Proposal:
        """Fix covered findings in one file. Raises `UnsureError` to decline them all."""


def read(tree: Tree, path: str) -> bytes:
    content = tree.read(path)
    if content is None:
        raise UnsureError(f"{path} is absent, kept in LFS or too large to read")
    return content
