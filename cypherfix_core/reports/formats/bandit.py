"""Bandit's JSON, old and new."""

import re
from typing import Any

from msgspec import Struct

from cypherfix_core.errors import InputError
from cypherfix_core.prose import note
from cypherfix_core.reports.interface import Observation, Reading, Scan
from cypherfix_core.reports.parsing.document import Document
from cypherfix_core.reports.vocabulary.bandit_rules import Issue, covered_lines, observe
from cypherfix_core.reports.vocabulary.timestamps import parse_timestamp

NAME = "bandit"
LABEL = "Bandit"
MARKS: tuple[str, ...] = ('"issue_confidence"', '"CONFIDENCE.HIGH"')

_NUMBERED_LINE = re.compile(r"^(\d{1,9})(?:[ \t](.*))?$", re.MULTILINE)


class _Cwe(Struct, frozen=True):
    id: int = 0


class _Result(Struct, frozen=True):
    test_id: str
    filename: str
    line_number: int
    issue_text: str | None = None
    issue_severity: str | None = None
    issue_cwe: _Cwe | None = None
    line_range: tuple[int, ...] | None = None
    code: str | None = None


class _Error(Struct, frozen=True):
    filename: str = ""
    reason: str = ""


class _Report(Struct, frozen=True):
    results: list[_Result]
    errors: list[_Error] | None = None
    metrics: dict[str, dict[str, Any]] | None = None
    generated_at: str | None = None


def recognises(document: Document) -> bool:
    keys = document.keys
    has_mark = "generated_at" in keys and {"errors", "metrics"} <= keys
    return has_mark or ("results" in keys and '"issue_severity"' in document.text)


def read(document: Document) -> Reading:
    report = document.parse(_Report)
    failed = {error.filename: f"{error.filename} ({error.reason})" for error in report.errors or ()}
    notes = note("file", "that Bandit could not scan", failed.values())
    metrics = report.metrics or {}
    if failed and not report.results and metrics.keys() <= {"_totals", *failed}:
        raise InputError(f"nothing was scanned, with {notes[0]}; run the scanner again")
    totals = metrics.get("_totals", {})
    counts = (totals.get("nosec"), totals.get("skipped_tests"))
    notes += note("result", "silenced by # nosec", sum(map(_count, counts)))
    scan = Scan(
        tool=NAME,
        at=parse_timestamp(report.generated_at),
        is_partial=_is_filtered(report, totals),
        files=metrics.keys() - {"_totals", *failed} if metrics else None,
        unread=frozenset(failed),
        rules={result.test_id for result in report.results},  # it does not list those that ran
    )
    return Reading(len(report.results), list(map(_observe, report.results)), notes, [scan])


def _is_filtered(report: _Report, totals: dict[str, Any]) -> bool:
    """The totals count what a baseline or a lowest severity or confidence left out."""
    counts = (_count(value) for name, value in totals.items() if name.startswith("SEVERITY."))
    return sum(counts) > len(report.results)


def _count(value: object) -> int:
    """Older versions write 3.0."""
    return int(value) if isinstance(value, int | float) else 0


def _observe(result: _Result) -> Observation:
    line, end_line = covered_lines(result.test_id, result.line_number, result.line_range or ())
    cwe = result.issue_cwe.id if result.issue_cwe else 0
    issue = Issue(
        result.test_id, result.issue_severity or "", result.issue_text or "", line, end_line, cwe
    )
    snippet = {int(number): text for number, text in _NUMBERED_LINE.findall(result.code or "")}
    return observe(issue, result.filename, snippet)
