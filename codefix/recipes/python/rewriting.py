"""Turn a recipe's rewrite of one place into a proposal for all the findings in a file."""

import ast
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Generic, TypeVar

from msgspec import Struct

from codefix.recipes.interface import Declined, Proposal, UnsureError
from codefix.recipes.python import imports
from codefix.recipes.python.imports import ImportedName
from codefix.recipes.python.module import Module
from codefix.recipes.python.source import Splice, last_line
from cypherfix_core.records.changes import Edit, Origin
from cypherfix_core.records.findings import Finding, Kind
from cypherfix_core.records.repositories import Tree
from cypherfix_core.weaknesses import Weakness

Place = TypeVar("Place", bound=ast.expr)


class Rewrite(Struct, frozen=True):
    splices: Sequence[Splice]
    references: Sequence[ImportedName] = ()
    notes: Sequence[str] = ()  # sentences for the summary that hold only for this place
    keeps_behaviour: bool = True  # unless this place is an exception to its recipe's promise


def _combined(splices: list[Splice], new: list[Splice]) -> list[Splice]:
    """Both lists as one, in order. Findings that point at the same code bring the same splices."""
    combined = splices.copy()
    for splice in new:
        index = bisect_left(combined, splice)
        neighbours = combined[max(index - 1, 0) : index + 1]
        if any(map(splice.overlaps, neighbours)):
            raise UnsureError("it is nested in code that another fix rewrites")
        if splice not in neighbours:
            combined.insert(index, splice)
    return combined


class PythonRecipe(Struct, Generic[Place], frozen=True, kw_only=True):
    weakness: Weakness
    looks_for: str  # completes "line 7 has no ..."
    find: Callable[[Module], Iterable[Place]]
    rewrite: Callable[[Module, Place], Rewrite]  # raises `UnsureError` to decline the place
    keeps_behaviour: bool  # for every legitimate input, by construction
    summary: str

    def covers(self, finding: Finding) -> bool:
        """Whether this is the recipe for the finding, judged without reading any file."""
        return (
            finding.kind is Kind.CODE
            and finding.weakness == self.weakness
            and finding.location is not None
            and finding.location.path.endswith((".py", ".pyw"))
        )

    def propose(self, findings: Sequence[Finding], path: str, tree: Tree) -> Proposal:
        """Fix covered findings in one file. Raises `UnsureError` to decline them all."""
        try:
            return self._propose(findings, Module(path, tree))
        except (RecursionError, MemoryError):  # how Python's parser refuses deep nesting
            raise UnsureError("the file's code is nested too deeply to analyse") from None

    def _propose(self, findings: Sequence[Finding], module: Module) -> Proposal:
        places = list(self.find(module))
        rewrite = cache(lambda place: self.rewrite(module, place))
        accepted: list[Rewrite] = []
        splices: list[Splice] = []
        fixed, declined = [], []
        for finding in findings:
            try:
                rewrites = [rewrite(place) for place in self._places_of(finding, places)]
                new = [splice for one in rewrites for splice in one.splices]
                splices = _combined(splices, new)
            except UnsureError as reason:
                declined.append(Declined(finding.id, str(reason)))
            else:
                fixed.append(finding.id)
                accepted += rewrites
        if not fixed:
            return Proposal((), Origin.REWRITE, "", (), tuple(declined))
        splices += imports.tidy(
            module, splices, {ref for one in accepted for ref in one.references}
        )
        edit = Edit(module.path, module.content, module.source.apply(splices))
        notes = dict.fromkeys(note for one in accepted for note in one.notes)
        summary = " ".join([self.summary, *notes])
        keeps = self.keeps_behaviour and all(one.keeps_behaviour for one in accepted)
        return Proposal((edit,), Origin.REWRITE, summary, tuple(fixed), tuple(declined), keeps)

    def _places_of(self, finding: Finding, places: list[Place]) -> list[Place]:
        """Scanners point at a whole call, at one of its arguments, or at the statement around."""
        if finding.location is None or not finding.location.line:
            raise UnsureError("the finding names no line")
        line, end_line = finding.location.line, finding.location.end_line
        found = [place for place in places if place.lineno <= line <= last_line(place)]
        found = found or [place for place in places if line < place.lineno <= end_line]
        if not found:
            raise UnsureError(f"line {line} has no {self.looks_for} that the recipe can identify")
        return found
