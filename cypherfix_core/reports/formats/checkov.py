"""Checkov's JSON: one framework's report, or a list of them."""

from msgspec import Struct
from msgspec.structs import replace

from cypherfix_core.prose import note
from cypherfix_core.records.findings import Kind
from cypherfix_core.reports.formats.code_results import Outcome, place_at, reading_of
from cypherfix_core.reports.formats.packages import title_of
from cypherfix_core.reports.interface import Gap, Observation, Reading, Scan
from cypherfix_core.reports.parsing.document import Document
from cypherfix_core.reports.vocabulary.ecosystems import package_of
from cypherfix_core.reports.vocabulary.ratings import cvss_of, severity_named

NAME = "checkov"
LABEL = "Checkov"
MARKS: tuple[str, ...] = ('"check_type"', '"failed_checks"', '"checkov_version"')

_NOTHING = Gap("Checkov met no file of a kind that it checks", is_failure=False)


class _Advisory(Struct, frozen=True):
    id: str = ""  # a notice about a licence has none
    package_name: str = ""
    package_version: str | None = None
    package_type: str | None = None
    lowest_fixed_version: str | None = None
    cvss: float | None = None


class _Check(Struct, frozen=True):
    check_id: str
    file_path: str  # from the folder that was scanned
    repo_file_path: str | None = None  # from the one in which Checkov ran
    check_name: str | None = None
    file_line_range: tuple[int | None, int | None] | None = None
    code_block: list[tuple[int, str]] | None = None
    resource: str | None = None
    severity: str | None = None
    description: str | None = None
    guideline: str | None = None
    vulnerability_details: _Advisory | None = None


class _Results(Struct, frozen=True):
    failed_checks: list[_Check]
    skipped_checks: list[object] = []
    parsing_errors: list[str] = []


class _Summary(Struct, frozen=True):
    parsing_errors: int = 0


class _Report(Struct, frozen=True):
    results: _Results
    summary: _Summary = _Summary()


def recognises(document: Document) -> bool:
    keys = document.first_record
    return keys >= {"check_type", "results"} or keys >= {"checkov_version", "failed"}


def read(document: Document) -> Reading:
    if "results" not in document.first_record:
        document.parse(_Summary)
        return Reading(0, (), gaps=[_NOTHING])
    reports = document.parse_records(_Report)
    outcomes = [_observe(check) for one in reports for check in one.results.failed_checks]
    outcomes += ["suppressed" for one in reports for _ in one.results.skipped_checks]
    unread = [path for one in reports for path in one.results.parsing_errors]
    # With --quiet it counts those files, and does not name them.
    unnamed = sum(one.summary.parsing_errors for one in reports) - len(unread)
    notes = note("file", "that Checkov could not parse", unread or max(unnamed, 0))
    return reading_of(outcomes, [Scan(tool=NAME, is_partial=unnamed > 0, unread=unread)], notes)


def _observe(check: _Check) -> Outcome:
    path, title = (check.repo_file_path or check.file_path).lstrip("/"), check.check_name or ""
    # Checkov stars out the end of a secret, and leaves its beginning.
    code = {n: text.rstrip("\r\n") for n, text in check.code_block or () if "****" not in text}
    first, last = check.file_line_range or (0, 0)
    is_secret = check.check_id.startswith("CKV_SECRET_")
    # A secret's range ends a line too late, and its resource is a hash of the value.
    resource = "" if is_secret or not check.resource else f"Resource: {check.resource}"
    seen = Observation(
        kind=Kind.CODE,
        tool=NAME,
        rule=check.check_id,
        title=title or check.check_id,
        severity=severity_named(check.severity),
        place=place_at(path, first, first if is_secret else last, code),
        description="\n\n".join(filter(None, (check.description or title, resource))),
        solution=f"See {check.guideline}" if check.guideline else "",
    )
    if not (advisory := check.vulnerability_details):
        return seen
    if not (advisory.id and advisory.package_name):
        return "about a licence"
    fixes = {advisory.lowest_fixed_version or ""} - {"N/A"}
    package = package_of(
        advisory.package_type, advisory.package_name, advisory.package_version, fixes
    )
    return replace(
        seen,
        kind=Kind.DEPENDENCY,
        rule=advisory.id,
        title=title_of(advisory.id, package),
        package=package,
        advisories=(advisory.id,),
        cvss=cvss_of(advisory.cvss),
    )
