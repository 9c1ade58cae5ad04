"""gosec's JSON."""

import re

from msgspec import Struct, field
from msgspec.structs import replace

from cypherfix_core.errors import InputError
from cypherfix_core.prose import note
from cypherfix_core.records.findings import Kind
from cypherfix_core.reports.formats.code_results import Outcome, place_at, reading_of
from cypherfix_core.reports.interface import Observation, Reading, Scan
from cypherfix_core.reports.parsing.document import Document
from cypherfix_core.reports.vocabulary.ratings import cwes_in, severity_named

NAME = "gosec"
LABEL = "gosec"
MARKS: tuple[str, ...] = ('"Golang errors"', '"GosecVersion"')

_LINES = re.compile(r"(\d{1,9})(?:-(\d{1,9}))?", re.ASCII)
_NUMBERED_LINE = re.compile(r"^(\d{1,9}): ?(.*)$", re.MULTILINE | re.ASCII)


class _Cwe(Struct, frozen=True):
    id: str | int = ""


class _Issue(Struct, frozen=True):
    rule_id: str
    file: str
    line: str | int = ""  # "12" or "12-14"
    details: str = ""
    severity: str | None = None
    cwe: _Cwe | None = None
    code: str | None = None
    nosec: bool = False
    suppressions: list[object] | None = None


class _Stats(Struct, frozen=True):
    files: int | None = None
    nosec: int = 0


class _Report(Struct, frozen=True, rename="pascal"):
    issues: list[_Issue] | None
    stats: _Stats
    errors: dict[str, object] | None = field(default=None, name="Golang errors")


def recognises(document: Document) -> bool:
    return document.keys >= {"Issues", "Stats"}


def read(document: Document) -> Reading:
    report = document.parse(_Report)
    issues, failed = report.issues or [], list(report.errors or ())
    if report.stats.files == 0 and not issues:
        raise InputError("no file was scanned; see that the code builds, and run gosec again")
    notes = note("file", "that gosec could not compile", failed)
    if not any(issue.nosec or issue.suppressions for issue in issues):
        notes += note("result", "silenced by #nosec", max(report.stats.nosec, 0))
    # One file that does not compile keeps some rules from its whole package.
    scan = Scan(tool=NAME, is_partial=bool(failed), unread=failed)
    return reading_of(map(_observe, issues), [scan], notes)


def _observe(issue: _Issue) -> Outcome:
    if issue.nosec or issue.suppressions:
        return "suppressed"
    lines = _LINES.fullmatch(str(issue.line))
    first, last = map(int, lines.groups("0")) if lines else (0, 0)
    snippet = {int(number): text for number, text in _NUMBERED_LINE.findall(issue.code or "")}
    place = place_at(issue.file, first, last, snippet)
    return Observation(
        kind=Kind.CODE,
        tool=NAME,
        rule=issue.rule_id,
        title=issue.details or issue.rule_id,
        severity=severity_named(issue.severity),
        # Older versions quote the expression alone.
        place=place if snippet else replace(place, fragment=issue.code or ""),
        description=issue.details,
        cwes=cwes_in(issue.cwe.id if issue.cwe else None),
    )
