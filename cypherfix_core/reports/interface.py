"""What a report format provides, and what reading a report gives."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from enum import Enum, auto
from typing import Protocol

from msgspec import Struct

from cypherfix_core.errors import InputError
from cypherfix_core.records.findings import (
    Asset,
    Confidence,
    Finding,
    Kind,
    Package,
    Severity,
    Signal,
)
from cypherfix_core.records.repositories import Tree
from cypherfix_core.records.scans import Coverage
from cypherfix_core.records.threats import Feed
from cypherfix_core.reports.parsing.document import Document


class UnknownReportError(InputError):
    """The file is no report that CypherFix knows, as opposed to a broken one."""


class UnsupportedReportError(UnknownReportError):
    """It is a scanner's report, in a form that CypherFix does not read."""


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
    feed: Feed | None = None
    coverage: tuple[Coverage, ...] = ()  # without any, it shows no finding to be gone
    source: str = ""  # the file's full path, which a later report may share; empty for a stream
    gaps: tuple[str, ...] = ()  # "FILE: reason" for each `Gap`, also among the notes
    secret_hashes: Mapping[str, str] = {}  # by finding; unkeyed, so never stored or shown


class Place(Struct, frozen=True, kw_only=True, gc=False):
    """Where a scanner saw something, in its own terms."""

    path: str
    root: str = ""  # the folder that the report says `path` starts from
    line: int = 0
    end_line: int = 0
    snippet: Mapping[int, str] = {}  # whole lines, by number
    fragment: str = ""  # the matched text, where the report has less than whole lines


class Columns(Enum):
    """What a report's columns count."""

    BYTES = auto()
    CHARACTERS = auto()
    UTF16 = auto()
    UNKNOWN = auto()


class Replacement(Struct, frozen=True, kw_only=True, gc=False):
    """Lines and columns are counted from 1, in the file as it was scanned."""

    line: int
    column: int
    end_line: int
    end_column: int | None  # the first that stays; none for the end of the line
    text: str
    deleted: str | None = None  # where the report quotes it
    offsets: tuple[int, int] | None = None  # of both ends in bytes, where the report gives them


class Fix(Struct, frozen=True, gc=False):
    """What a scanner suggests for the file of its result."""

    replacements: tuple[Replacement, ...]
    columns: Columns


class Observation(Struct, frozen=True, kw_only=True, gc=False):
    """One result as the scanner gave it: not masked, and not tied to a repository."""

    kind: Kind
    tool: str
    rule: str
    title: str
    severity: Severity | None
    place: Place | None = None
    origin: str = ""  # the URL of the repository that the report says was scanned
    subject: str = ""  # the subject of the `Scan` that gave it
    package: Package | None = None
    secret: str | None = None  # the matched value, when the report gives it
    secret_mark: str = ""  # tells the secrets of one line apart; reveals none
    description: str = ""
    solution: str = ""
    fix: Fix | None = None
    advisories: tuple[str, ...] = ()
    cwes: tuple[str, ...] = ()
    cvss: float | None = None
    epss: float | None = None
    weakness: str = ""  # where the rule and the CWEs would not tell
    assets: tuple[Asset, ...] = ()  # the hosts, endpoints or image where it was seen
    detail: str = ""  # tells it from the rule's other results at that place, and is stable
    evidence: str = ""  # what the scanner saw, where no code is quoted
    signals: tuple[Signal, ...] = ()
    confidence: Confidence | None = None
    is_development: bool = False  # its package is needed only to build or test


class Scan(Struct, frozen=True, kw_only=True):
    """One run of one tool, as its report describes it, whether or not it found anything."""

    tool: str
    subject: str = ""  # an image without its tag, a site, a host, a category; else a repository
    origin: str = ""  # as in `Observation`
    root: str = ""  # the folder that was scanned, as in `Place`
    branch: str = ""  # the branch or pull request that was scanned, if it says
    at: datetime | None = None
    is_whole: bool = False  # the report shows that it looked for every finding of its subject
    is_partial: bool = False  # it failed, was cut off or filtered, or looked at changes alone
    has_failed: bool = False  # so not even --complete makes it whole
    hidden: Collection[Severity] = ()  # by a filter that the report shows
    rules: Collection[str] = ()  # those that it is known to have run on all its `files`
    files: Collection[str] | None = None  # all that it read, in its own terms, if it says
    unread: Collection[str] = ()  # the files that it failed on or skipped
    unsure: Collection[tuple[str, str]] = ()  # each rule and file where it could not decide
    packages: Collection[Package] | None = None  # all that it audited, if it says


class Gap(Struct, frozen=True):
    """Why findings may be missing though nobody filtered them out. `--fail-on` fails on one."""

    reason: str
    file: str = ""  # in the repository; empty if it is about the whole report
    is_failure: bool = True  # otherwise what was scanned was scanned in full


class Reading(Struct, frozen=True):
    results: int
    observations: Sequence[Observation]
    notes: Sequence[str] = ()
    scans: Sequence[Scan] = ()  # none where the report cannot show that anything is gone
    feed: Feed | None = None
    gaps: Sequence[Gap] = ()


class Format(Protocol):
    """A module of `formats`, listed in `catalog.FORMATS`."""

    NAME: str
    LABEL: str  # as users know it
    MARKS: tuple[str, ...]  # a file that does not parse and holds one of these is a broken report

    def recognises(self, document: Document) -> bool: ...

    def read(self, document: Document) -> Reading:
        """Raises `InputError`, without the file's name, for a report that cannot be used."""


def unread_in(reports: Sequence[Report], passed_over: Sequence[str]) -> list[str]:
    """A line, "FILE: reason", for each input that was not read in full."""
    return [*passed_over, *(gap for report in reports for gap in report.gaps)]
