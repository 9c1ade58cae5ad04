"""Brakeman's JSON."""

import re

from msgspec import Struct
from msgspec.structs import replace

from cypherfix_core.host_checks import cves_in
from cypherfix_core.prose import note
from cypherfix_core.records.findings import Kind, Severity
from cypherfix_core.reports.formats.code_results import Outcome, place_at, reading_of
from cypherfix_core.reports.interface import Observation, Reading, Scan
from cypherfix_core.reports.parsing.document import Document
from cypherfix_core.reports.vocabulary.ecosystems import package_of
from cypherfix_core.reports.vocabulary.ratings import cwes_in
from cypherfix_core.reports.vocabulary.timestamps import parse_timestamp

NAME = "brakeman"
LABEL = "Brakeman"
MARKS: tuple[str, ...] = ('"scan_info"', '"warning_code"')

# It rates only its confidence, which its own SARIF gives as the level.
_SEVERITIES = {"High": Severity.HIGH, "Medium": Severity.MEDIUM, "Weak": Severity.LOW}
_VERSION = r"(\d[\w.]{0,30}\w)"
_GEM = re.compile(rf"([\w-]{{1,60}}+)(?: gem)? {_VERSION} ")
_UPGRADE = re.compile(rf"[Uu]pgrade to (?:([\w-]{{1,60}}+)(?: gem)? )?{_VERSION}")


class _Warning(Struct, frozen=True):
    """Its `code` is left out: Brakeman rewrites it, so it is not what the file holds."""

    warning_code: int
    file: str
    warning_type: str = ""
    message: str = ""
    line: int | None = None
    confidence: str = ""
    link: str | None = None
    cwe_id: list[int] | None = None


class _Error(Struct, frozen=True):
    error: str = ""


class _ScanInfo(Struct, frozen=True):
    start_time: str | None = None


class _Report(Struct, frozen=True):
    scan_info: _ScanInfo
    warnings: list[_Warning]
    ignored_warnings: list[object] = []
    errors: list[_Error] = []


def recognises(document: Document) -> bool:
    return document.keys >= {"scan_info", "warnings"}


def read(document: Document) -> Reading:
    report = document.parse(_Report)
    outcomes: list[Outcome] = [*map(_observe, report.warnings)]
    outcomes += ["suppressed"] * len(report.ignored_warnings)
    notes = note("error", "from Brakeman", [one.error.partition("\n")[0] for one in report.errors])
    at = parse_timestamp(report.scan_info.start_time)
    return reading_of(outcomes, [Scan(tool=NAME, at=at, is_partial=bool(report.errors))], notes)


def _observe(warning: _Warning) -> Observation:
    rule, message = f"BRAKE{warning.warning_code:04}", warning.message
    seen = Observation(
        kind=Kind.CODE,
        tool=NAME,
        rule=rule,
        title=message or rule,
        severity=_SEVERITIES.get(warning.confidence.strip().title()),
        place=place_at(warning.file, warning.line),
        description=": ".join(filter(None, (warning.warning_type, message))),
        solution=f"See {warning.link}" if warning.link else "",
        advisories=cves_in(message),
        cwes=cwes_in(warning.cwe_id),
    )
    is_in_manifest = warning.file.endswith(("Gemfile", "Gemfile.lock", "gems.rb", "gems.locked"))
    if not (is_in_manifest and (gem := _GEM.match(message))):
        return seen
    fixes = [version for name, version in _UPGRADE.findall(message) if name in ("", gem[1])]
    package = package_of("RubyGems", gem[1].lower(), gem[2], fixes)
    return replace(seen, kind=Kind.DEPENDENCY, package=package)
