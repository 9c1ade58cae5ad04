"""What a report format provides, and what reading a report gives."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from msgspec import Struct

from cypherfix_core.errors import InputError
from cypherfix_core.records.findings import Finding, Kind, Package, Severity
from cypherfix_core.records.repositories import Tree
from cypherfix_core.reports.document import Document


class UnknownReportError(InputError):
    """The file is no report that CypherFix knows, as opposed to a broken one."""


class Target(Struct, frozen=True):
    """One of the project's repositories, to which findings may be tied."""

    name: str
    slug: str | None
    tree: Tree
    named: bool  # the user said that the report is about this repository


class Report(Struct, frozen=True):
    path: str
    format: str
    results: int  # entries read, before merging or filtering
    findings: tuple[Finding, ...]
    notes: tuple[str, ...]  # one line each, for the user


class Place(Struct, frozen=True, kw_only=True):
    """Where a scanner saw something, in its own terms."""

    path: str
    root: str = ""  # the folder that the report says `path` starts from
    line: int = 0
    end_line: int = 0
    snippet: Mapping[int, str] = {}  # whole lines, by number
    fragment: str = ""  # the matched text, where the report has less than whole lines


class Observation(Struct, frozen=True, kw_only=True):
    """One result as the scanner gave it: not masked, and not tied to a repository."""

    kind: Kind
    tool: str
    rule: str
    title: str
    severity: Severity | None
    place: Place | None = None
    origin: str = ""  # the URL of the repository that the report says was scanned
    package: Package | None = None
    secret: str | None = None  # the matched value, when the report gives it
    description: str = ""
    solution: str = ""
    advisories: tuple[str, ...] = ()
    cwes: tuple[str, ...] = ()
    cvss: float | None = None


class Reading(Struct, frozen=True):
    results: int
    observations: Sequence[Observation]
    notes: Sequence[str] = ()


class Format(Protocol):
    """A module of `formats`, listed in `reading.FORMATS`."""

    NAME: str
    LABEL: str  # as users know it
    MARKS: tuple[str, ...]  # a file that does not parse and holds one of these is a broken report

    def recognises(self, document: Document) -> bool: ...

    def read(self, document: Document) -> Reading:
        """Raises `InputError`, without the file's name, for a report that cannot be used."""
