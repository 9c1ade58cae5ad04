"""Semgrep's JSON, old and new: code, secrets and supply chain. Opengrep writes the same."""

import re
from functools import lru_cache
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from cypherfix_core.errors import InputError
from cypherfix_core.prose import note
from cypherfix_core.records.findings import Confidence, Kind, Severity
from cypherfix_core.reports.formats.packages import ADVISORY
from cypherfix_core.reports.interface import (
    Columns,
    Fix,
    Observation,
    Place,
    Reading,
    Replacement,
    Scan,
)
from cypherfix_core.reports.parsing.document import Document
from cypherfix_core.reports.secrets import secret_in
from cypherfix_core.reports.vocabulary.ecosystems import package_of
from cypherfix_core.reports.vocabulary.leaks import HISTORY
from cypherfix_core.reports.vocabulary.ratings import confidence_named, cwes_in, severity_named
from cypherfix_core.weaknesses import is_about_a_secret

NAME = "semgrep"
LABEL = "Semgrep"
MARKS: tuple[str, ...] = ('"check_id"', '"interfile_languages_used"')

_WITHHELD = "requires login"
_LEVELS = {
    "ERROR": Severity.HIGH,
    "WARNING": Severity.MEDIUM,
    "INFO": Severity.LOW,  # as in its SARIF
    "INVENTORY": Severity.INFO,
    "EXPERIMENT": Severity.INFO,
}
_KEYS = frozenset(("results", "errors", "version", "paths", "skipped_rules", "time"))
_NO_RESULTS = re.compile(r'"results"\s*+:\s*+\[\s*+\]')


class _Position(Struct, frozen=True, gc=False):
    line: int = 0
    col: int = 0
    offset: int = -1


class _Dependency(Struct, frozen=True):
    package: str
    version: str | None = None
    ecosystem: str | None = None
    line_number: int | None = None


class _DependencyMatch(Struct, frozen=True):
    found_dependency: _Dependency
    lockfile: str | None = None


class _SupplyChain(Struct, frozen=True):
    dependency_match: _DependencyMatch | None = None


class _Metadata(Struct, frozen=True, rename="kebab"):
    """A rule's author may put anything here."""

    cwe: Any = None
    cve: Any = None
    confidence: Any = None
    ghsa: Any = None
    product: Any = None
    sca_severity: Any = None
    sca_fix_versions: Any = None
    sca_vuln_database_identifier: Any = None


class _Commit(Struct, frozen=True):
    git_commit: str = ""


class _Extra(Struct, frozen=True):
    message: str | None = None
    severity: str | None = None
    lines: str | None = None
    fix: str | None = None
    is_ignored: bool | None = None
    metadata: _Metadata | None = None
    validation_state: str | None = None
    historical_info: _Commit | None = None
    sca_info: _SupplyChain | None = None


class _Result(Struct, frozen=True):
    check_id: str
    path: str
    start: _Position = _Position()
    end: _Position = _Position()
    extra: _Extra = _Extra()


class _Error(Struct, frozen=True):
    """Its message is not read: it quotes the code, which may hold a secret."""

    type: str | list[Any] | None = None
    level: str | None = None
    path: str | None = None

    @property
    def cause(self) -> str:
        name = self.type[0] if isinstance(self.type, list) and self.type else self.type
        return name if isinstance(name, str) else "no cause given"


class _Skipped(Struct, frozen=True):
    path: str = ""


class _Paths(Struct, frozen=True):
    scanned: frozenset[str] | None = None
    skipped: tuple[_Skipped, ...] | None = None


class _Report(Struct, frozen=True):
    results: list[_Result]
    errors: list[_Error] | None = None
    paths: _Paths | None = None
    skipped_rules: list[Any] | None = None


def recognises(document: Document) -> bool:
    keys, text = document.keys, document.text
    if "results" not in keys or "generated_at" in keys:
        return False
    if '"check_id"' in text:
        return '"extra"' in text  # Checkov has check ids too
    is_outline = keys <= _KEYS or ("paths" in keys and '"scanned"' in text)
    return "errors" in keys and is_outline and bool(_NO_RESULTS.search(text))


def read(document: Document) -> Reading:
    report = document.parse(_Report)
    paths = report.paths or _Paths()
    errors = [error for error in report.errors or () if error.level != "info"]
    unread = {error.path: f"{error.path} ({error.cause})" for error in errors if error.path}
    general = [error.cause for error in errors if not error.path]
    if errors and not report.results and (paths.scanned or frozenset()) <= unread.keys():
        raise InputError(f"the scan failed ({errors[0].cause}); run the scanner again")
    observations = [_observe(result) for result in report.results if not result.extra.is_ignored]
    notes = [
        *note("result", "set aside (suppressed)", len(report.results) - len(observations)),
        *note("file", "that Semgrep could not scan in full", unread.values()),
        *note("error", "from Semgrep", general),
        *note("rule", "that Semgrep skipped", len(report.skipped_rules or ())),
    ]
    if paths.scanned == frozenset() and not report.results:
        notes.append("Semgrep scanned no file")
    scan = Scan(
        tool=NAME,
        is_partial=bool(general or report.skipped_rules) or paths.scanned == frozenset(),
        has_failed=bool(general) or paths.scanned == frozenset(),
        files=paths.scanned,
        unread={*unread, *(skipped.path for skipped in paths.skipped or ())},
    )
    in_history = any(one.subject == HISTORY for one in observations)
    scans = [scan, *[Scan(tool=NAME, subject=HISTORY, is_partial=True)] * in_history]
    return Reading(len(report.results), observations, notes, scans)


def _observe(result: _Result) -> Observation:
    extra, metadata = result.extra, result.extra.metadata or _Metadata()
    message, severity = (extra.message or "").strip(), (extra.severity or "").upper()
    line = max(result.start.line, 0)
    lines = extra.lines.split("\n") if extra.lines and extra.lines != _WITHHELD and line else []
    place = Place(
        path=result.path,
        line=line,
        end_line=line and max(line, result.end.line),
        snippet=dict(enumerate(lines, line)),
    )
    cwe = metadata.cwe
    observation = Observation(
        kind=Kind.CODE,
        tool=NAME,
        rule=result.check_id,
        title=message.partition(". ")[0].removesuffix(".") or result.check_id,
        severity=_LEVELS.get(severity) or severity_named(severity),
        place=place,
        description=message,
        fix=_fix(result),
        cwes=_cwes(tuple(map(str, cwe)) if isinstance(cwe, list) else str(cwe)),
        confidence=confidence_named(metadata.confidence),
    )
    if extra.sca_info and (match := extra.sca_info.dependency_match):
        return _as_dependency(observation, result.path, match, metadata)
    if metadata.product == "secrets" or is_about_a_secret(NAME, result.check_id, observation.cwes):
        return _as_secret(observation, result, lines)
    return observation


_cwes = lru_cache(maxsize=4096)(cwes_in)


def _fix(result: _Result) -> Fix | None:
    if result.extra.fix is None:
        return None
    start, end = result.start, result.end
    replacement = Replacement(
        line=start.line,
        column=start.col,
        end_line=end.line,
        end_column=end.col,
        text=result.extra.fix,
        offsets=(start.offset, end.offset),
    )
    return Fix((replacement,), Columns.BYTES)


def _as_secret(observation: Observation, result: _Result, lines: list[str]) -> Observation:
    """Without the rule's message, into which Semgrep may have put the value."""
    is_one_line = len(lines) == 1 and 0 < result.start.col < result.end.col
    # Columns count bytes.
    match = lines[0].encode()[result.start.col - 1 : result.end.col - 1] if is_one_line else b""
    is_verified = result.extra.validation_state == "CONFIRMED_VALID"
    name, history = result.check_id.rpartition(".")[2], result.extra.historical_info
    return replace(
        observation,
        kind=Kind.SECRET,
        subject=HISTORY if history else "",
        detail=history.git_commit if history else "",
        title=f"Leaked secret: {name}",
        severity=Severity.CRITICAL if is_verified else observation.severity,
        confidence=Confidence.CONFIRMED if is_verified else observation.confidence,
        description=f"The semgrep rule {name} matched."
        + " The provider accepted the secret when the scanner tried it." * is_verified,
        secret=secret_in(match.decode(errors="ignore")),
    )


def _as_dependency(
    observation: Observation, path: str, match: _DependencyMatch, metadata: _Metadata
) -> Observation:
    found = match.found_dependency
    listed = metadata.sca_fix_versions if isinstance(metadata.sca_fix_versions, list) else []
    fixes = [
        str(version)
        for fix in listed
        if isinstance(fix, dict)
        for name, version in fix.items()
        if name.lower() == found.package.lower()
    ]
    names = f"{metadata.sca_vuln_database_identifier} {metadata.cve} {metadata.ghsa}"
    line = max(found.line_number or 0, 0)
    return replace(
        observation,
        kind=Kind.DEPENDENCY,
        severity=severity_named(str(metadata.sca_severity or "")) or observation.severity,
        place=Place(path=match.lockfile or path, line=line, end_line=line),
        package=package_of(found.ecosystem, found.package, found.version, fixes),
        advisories=tuple(dict.fromkeys(ADVISORY.findall(names))),
    )
