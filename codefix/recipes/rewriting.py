"""Turns a recipe's rewrite of one place into a proposal for a file, and into a detector."""

import difflib
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, Generic, Self, TypeVar

from msgspec import Struct

from codefix.recipes.interface import Declined, Detection, Proposal, UnsureError
from codefix.recipes.snapshot import Snapshot
from codefix.recipes.splicing import Splice, combined
from cypherfix_core.records.changes import Edit, Origin
from cypherfix_core.records.findings import Finding, Kind, Severity
from cypherfix_core.records.repositories import Tree
from cypherfix_core.weaknesses import Weakness

MAX_BYTES = 2_000_000

Place = TypeVar("Place", bound=Hashable)
AnySource = TypeVar("AnySource", bound="Source[Any]")


class Rewrite(Struct, frozen=True):
    splices: Sequence[Splice]
    references: Sequence[Any] = ()  # what the new code needs imported, in its language's terms
    notes: Sequence[str] = ()  # sentences for the summary that hold only for this place
    keeps_behaviour: bool = True  # unless this place is an exception to its recipe's promise
    doubt: str = ""  # why it is not safe to make, so that it is only a hint


class Source(ABC, Generic[Place]):
    """A parsed file and the repository around it. Raises `UnsureError` if it does not parse."""

    def __init__(self, path: str, tree: Tree) -> None:
        self.path = path
        self._snapshot = Snapshot.of(tree)
        self.tree: Tree = self._snapshot
        if (content := self.tree.read(path)) is None:
            raise UnsureError(f"{path} is absent, kept in LFS or too large to read")
        if len(content) > MAX_BYTES:
            raise UnsureError(f"the file is larger than {MAX_BYTES:,} bytes")
        self.content = content
        self._searched = cache(self._search)
        self._others: dict[str, Self] = {}

    @classmethod
    @abstractmethod
    def reads(cls, path: str) -> bool:
        """Whether a file with this name is of this kind."""

    @abstractmethod
    def lines_of(self, place: Place) -> tuple[int, int]:
        """Its first and last line, counted from 1."""

    @abstractmethod
    def rewritten(self, rewrites: Sequence[Rewrite]) -> bytes:
        """The new content, imports included. Raises `UnsureError` if it does not parse."""

    def search(self, pattern: str, suffixes: tuple[str, ...]) -> dict[str, str]:
        """Each text that matches here or in the repository's shipped code, and a file with it."""
        return self._searched(pattern, suffixes)

    def _search(self, pattern: str, suffixes: tuple[str, ...]) -> dict[str, str]:
        paths = {*self._snapshot.matching(pattern, suffixes)}
        paths |= {self.path} if self.path.endswith(suffixes) else set()
        found: dict[str, str] = {}
        for path in sorted(paths):
            for match in re.finditer(pattern.encode(), self.tree.read(path) or b"", re.MULTILINE):
                found.setdefault(match[0].decode(errors="replace"), path)
        return found

    def others(self, pattern: str) -> Iterator[Self]:
        """The other shipped files of this kind in which the pattern matches."""
        paths = self._snapshot.matching(pattern, self.reads)
        return (self._other(path) for path in paths if path != self.path)

    def _other(self, path: str) -> Self:
        if path not in self._others:
            try:
                self._others[path] = self._snapshot.parsed(type(self), path)
            except UnsureError as reason:
                raise UnsureError(f"{path} bears on this code, but {reason}") from None
        return self._others[path]


class Rewriter(Struct, Generic[AnySource, Place], frozen=True, kw_only=True):
    """The recipe that finds a file's flawed places, and rewrites each by itself."""

    source: type[AnySource]
    weakness: Weakness
    looks_for: str  # completes "line 7 has no ..."
    mentions: str = ""  # a pattern without which a file has no such place, and is not parsed
    find: Callable[[AnySource], Iterable[Place]]
    rewrite: Callable[[AnySource, Place], Rewrite]  # raises `UnsureError` to decline the place
    keeps_behaviour: bool  # for every legitimate input, by construction
    summary: str
    severity: Severity = Severity.MEDIUM
    # Whether the scan reports a place. By default it does when there is a rewrite to show.
    reports: Callable[[AnySource, Place], bool] | None = None
    # What else a scanner may point at for a place, such as where its text was built.
    related: Callable[[AnySource, Place], Iterable[Place]] | None = None
    is_file_wide: bool = False  # a finding that points at none of the places means them all

    def reads(self, path: str) -> bool:
        return self.source.reads(path)

    def covers(self, finding: Finding) -> bool:
        return (
            finding.kind is Kind.CODE
            and finding.weakness == self.weakness
            and finding.location is not None
            and self.reads(finding.location.path)
        )

    def detect(self, path: str, tree: Tree) -> list[Detection]:
        content = tree.read(path)
        if content is not None and not re.search(self.mentions.encode(), content):
            return []
        with _limited_depth():
            source = Snapshot.of(tree).parsed(self.source, path)
            return [self._detection(source, place) for place in dict.fromkeys(self.find(source))]

    def propose(self, findings: Sequence[Finding], path: str, tree: Tree) -> Proposal:
        with _limited_depth():
            return self._propose(findings, Snapshot.of(tree).parsed(self.source, path))

    def _detection(self, source: AnySource, place: Place) -> Detection:
        is_certain, related = False, []
        with suppress(UnsureError):
            related = list(self.related(source, place)) if self.related else []
            is_certain = bool((self.reports or self.rewrite)(source, place))
        return Detection(
            self.weakness,
            self.severity,
            self.looks_for,
            *source.lines_of(place),
            is_certain,
            tuple(map(source.lines_of, related)),
            self.is_file_wide,
        )

    def _propose(self, findings: Sequence[Finding], source: AnySource) -> Proposal:
        places = list(self.find(source))
        rewrite = cache(lambda place: self.rewrite(source, place))
        accepted: list[Rewrite] = []
        splices: list[Splice] = []
        fixed, declined = [], []
        for finding in findings:
            try:
                rewrites = [rewrite(place) for place in self._places_of(finding, source, places)]
                if doubt := next((one.doubt for one in rewrites if one.doubt), ""):
                    raise UnsureError(doubt, _hint(source, rewrites))
                splices = combined(splices, [each for one in rewrites for each in one.splices])
            except UnsureError as reason:
                declined.append(Declined(finding.id, str(reason), hint=reason.hint))
            else:
                fixed.append(finding.id)
                accepted += rewrites
        if not fixed:
            return Proposal((), Origin.REWRITE, "", (), tuple(declined))
        edit = Edit(source.path, source.content, source.rewritten(accepted))
        notes = dict.fromkeys(note for one in accepted for note in one.notes)
        summary = " ".join([self.summary, *notes])
        keeps = self.keeps_behaviour and all(one.keeps_behaviour for one in accepted)
        return Proposal((edit,), Origin.REWRITE, summary, tuple(fixed), tuple(declined), keeps)

    def _places_of(self, finding: Finding, source: AnySource, places: list[Place]) -> list[Place]:
        """Scanners point at a whole call, at one of its arguments, or at the statement around."""
        assert finding.location is not None
        line, end_line = finding.location.line, finding.location.end_line

        def holds(place: Place) -> bool:
            first, last = source.lines_of(place)
            return first <= line <= last

        found = list(filter(holds, places))
        if not found and self.related:
            found = [place for place in places if any(map(holds, self.related(source, place)))]
        found = found or [place for place in places if line < source.lines_of(place)[0] <= end_line]
        if found := found or (places if self.is_file_wide else []):
            return found
        if not line and not self.is_file_wide:
            raise UnsureError("the finding names no line")
        where = f"line {line}" if line else "the file"
        raise UnsureError(f"{where} has no {self.looks_for} that the recipe can identify")


def splices_of(rewrites: Iterable[Rewrite]) -> list[Splice]:
    return sorted({splice for rewrite in rewrites for splice in rewrite.splices})


def references_of(rewrites: Iterable[Rewrite]) -> set[Any]:
    return {reference for rewrite in rewrites for reference in rewrite.references}


def _hint(source: Source[Any], rewrites: Sequence[Rewrite]) -> str:
    try:
        contents = source.content, source.rewritten(rewrites)
    except UnsureError:
        return ""
    before, after = (one.decode("utf-8-sig", "replace").splitlines() for one in contents)
    return "\n".join(list(difflib.unified_diff(before, after, n=0, lineterm=""))[2:])


@contextmanager
def _limited_depth() -> Iterator[None]:
    try:
        yield
    except (RecursionError, MemoryError):  # the latter is how Python's parser refuses
        raise UnsureError("the file's code is nested too deeply to analyse") from None
