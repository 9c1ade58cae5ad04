"""A recipe, and its answer: edits for the findings it can fix, and a reason for each other."""

from collections.abc import Sequence
from typing import Protocol

from msgspec import Struct

from cypherfix_core.records.changes import Edit, Origin
from cypherfix_core.records.findings import Finding
from cypherfix_core.records.repositories import Tree
from cypherfix_core.reports.scan import Detection as Detection
from cypherfix_core.weaknesses import Weakness


class Declined(Struct, frozen=True):
    finding_id: str
    reason: str
    already_fixed: bool = False  # there is nothing left to change
    needs_person: bool = False  # a model would do no better
    is_absent: bool = False  # it is `already_fixed` only in that what was reported is not there
    hint: str = ""  # the rewrite that was not safe to make, as a diff or in words


class Proposal(Struct, frozen=True):
    """Every finding is in `fixed` or in `declined`. There are edits only when some are fixed."""

    edits: tuple[Edit, ...]
    origin: Origin
    summary: str
    fixed: tuple[str, ...]
    declined: tuple[Declined, ...]
    keeps_behaviour: bool = False  # a rewrite's, for every legitimate input, by construction
    majors: tuple[str, ...] = ()  # the packages that an upgrade raises to a new major version
    upgraded_to: str = ""  # the versions that an upgrade gives its package

    @property
    def hint(self) -> str:
        return "\n".join(dict.fromkeys(one.hint for one in self.declined if one.hint))


class UnsureError(Exception):
    """A recipe cannot be sure of a change. The message is the reason that a reviewer reads."""

    def __init__(self, reason: str, hint: str = "") -> None:
        super().__init__(reason)
        self.hint = hint


class Recipe(Protocol):
    @property
    def weakness(self) -> Weakness: ...

    def reads(self, path: str) -> bool:
        """Whether the recipe is for files with such a name."""

    def covers(self, finding: Finding) -> bool:
        """Whether the recipe would try the finding, judged without reading any file."""

    def detect(self, path: str, tree: Tree) -> list[Detection]:
        """The flaws in a file that it reads. Raises `UnsureError` if it cannot tell."""

    def propose(self, findings: Sequence[Finding], path: str, tree: Tree) -> Proposal:
        """Fix covered findings in one file. Raises `UnsureError` to decline them all."""
