"""The JSON of `npm audit`, 6 and later, and that of pnpm and Yarn 1, which follow npm 6."""

import re
from collections.abc import Iterable
from typing import Any

from msgspec import Struct, field

from cypherfix_core.errors import InputError
from cypherfix_core.prose import note
from cypherfix_core.records.findings import Kind
from cypherfix_core.reports.formats.packages import names_of, title_of
from cypherfix_core.reports.interface import Gap, Observation, Reading, Scan
from cypherfix_core.reports.parsing.document import Document
from cypherfix_core.reports.vocabulary.ecosystems import package_of
from cypherfix_core.reports.vocabulary.npm_ranges import Unversioned, first_clear
from cypherfix_core.reports.vocabulary.ratings import cvss_of, cwes_in, severity_named

NAME = "npm_audit"
LABEL = "npm audit"
MARKS: tuple[str, ...] = ('"auditReportVersion"', '"module_name"', '"auditAdvisory"')

_TOOL = "npm-audit"
_GHSA = re.compile(r"GHSA(?:-\w{4}){3}", re.ASCII)
_FAILURE = re.compile(r'"summary"\s*+:\s*+"(?:[^"\\]|\\.)*+",\s*+"detail"|"ERR_PNPM_')
_YARN_LINE = re.compile(r'"type"\s*+:\s*+"audit(?:Advisory|Summary)"')


class _Cvss(Struct, frozen=True, rename="camel"):
    score: Any = None
    vector_string: str | None = None


class _Advisory(Struct, frozen=True, kw_only=True):
    title: str | None = None
    url: str | None = None
    severity: str | None = None
    cwe: tuple[str, ...] | str | None = None
    cvss: _Cvss | None = None

    @property
    def score(self) -> float | None:
        return (cvss_of(self.cvss.score) or cvss_of(self.cvss.vector_string)) if self.cvss else None

    def name_or(self, number: int | str) -> str:
        """The registry's numbers change when an advisory is edited, so they are the last resort."""
        return named[0] if (named := _GHSA.search(self.url or "")) else f"NPM-{number}"


class _Via(_Advisory, frozen=True, kw_only=True):
    source: int | str | None = None
    name: str | None = None
    range: str | None = None


class _Package(Struct, frozen=True):
    via: list[_Via | str] | None = None  # a name is that of a vulnerable package which it needs
    range: str | None = None  # among the releases that exist

    @property
    def has_clear_release(self) -> bool:
        """npm leaves the range open when the newest release is in it."""
        return not (self.range or "*").rpartition("||")[2].strip().startswith(("*", ">"))


class _Report(Struct, frozen=True):
    vulnerabilities: dict[str, _Package]


class _Installed(Struct, frozen=True):
    version: str | None = None


class _OldAdvisory(_Advisory, frozen=True, kw_only=True):
    id: int | str
    module_name: str
    findings: list[_Installed] | None = None
    cves: tuple[str, ...] | None = None
    github_advisory_id: str | None = None
    patched_versions: str | None = None
    overview: str | None = None
    recommendation: str | None = None


class _OldReport(Struct, frozen=True):
    advisories: dict[str, _OldAdvisory]
    muted: list[Any] | None = None


class _YarnData(Struct, frozen=True):
    advisory: _OldAdvisory | None = None


class _YarnLine(Struct, frozen=True):
    type: str
    data: _YarnData | str | None = None


class _Error(Struct, frozen=True):
    code: str | int | None = None
    summary: str | None = None
    message: str | None = None


class _Failure(Struct, frozen=True):
    error: _Error = field(default_factory=_Error)
    message: str | None = None


def recognises(document: Document) -> bool:
    keys = document.keys
    if "auditReportVersion" in keys or {"advisories", "metadata"} <= keys:
        return True
    if "error" in keys and (len(keys) == 1 or "message" in keys):
        return bool(_FAILURE.search(document.text))
    return document.first_record == {"type", "data"} and bool(_YARN_LINE.search(document.text))


def read(document: Document) -> Reading:
    if "auditReportVersion" in document.keys:
        return _read_current(document.parse(_Report))
    if "advisories" in document.keys:
        report = document.parse(_OldReport)
        return _read_old(report.advisories.values(), len(report.muted or ()), is_partial=False)
    if "error" in document.keys:
        failure = document.parse(_Failure)
        cause = failure.error.summary or failure.error.message or failure.message
        cause = str(cause or failure.error.code or "no cause given").rstrip(".")
        raise InputError(f"the audit failed ({cause}); run it again")
    lines = document.parse_records(_YarnLine)
    # Yarn repeats an advisory for each path that leads to the package.
    found = (line.data.advisory for line in lines if isinstance(line.data, _YarnData))
    distinct = {(one.id, *(one.findings or ())): one for one in found if one}
    is_cut_off = all(line.type != "auditSummary" for line in lines)
    return _read_old(distinct.values(), 0, is_partial=is_cut_off)


def _read_current(report: _Report) -> Reading:
    observations = {
        (via.name or name, via.source, via.url, via.range): _observe(via, name, package)
        for name, package in report.vulnerabilities.items()
        for via in package.via or ()
        if isinstance(via, _Via)
    }
    return Reading(len(observations), list(observations.values()), scans=[Scan(tool=_TOOL)])


def _observe(via: _Via, name: str, vulnerable: _Package) -> Observation:
    rule, affected = via.name_or(via.source or "unnamed"), via.range or "*"
    fixes = first_clear(affected, has_later_release=vulnerable.has_clear_release)
    package = package_of("npm", via.name or name, "", fixes)
    return Unversioned(
        kind=Kind.DEPENDENCY,
        tool=_TOOL,
        rule=rule,
        title=title_of(rule, package, via.title),
        severity=severity_named(via.severity),
        package=package,
        affected=affected,
        description=f"{via.title or rule}. Vulnerable versions: {affected}",
        advisories=(rule,),
        cwes=cwes_in(via.cwe),
        cvss=via.score,
    )


def _read_old(advisories: Iterable[_OldAdvisory], muted: int, *, is_partial: bool) -> Reading:
    listed = list(advisories)
    observations = [
        _observe_old(advisory, installed.version)
        for advisory in listed
        for installed in dict.fromkeys(advisory.findings or [_Installed()])
    ]
    notes = note("result", "set aside (muted)", muted)
    gaps = [Gap("the audit has no summary, so it was cut off and may be incomplete")] * is_partial
    scans = [Scan(tool=_TOOL, is_partial=is_partial)]
    return Reading(len(listed) + muted, observations, notes, scans, gaps=gaps)


def _observe_old(advisory: _OldAdvisory, version: str | None) -> Observation:
    rule = advisory.github_advisory_id or advisory.name_or(advisory.id)
    # ">=1.2.3" is a fix. "<0.0.0" says that there is none.
    package = package_of("npm", advisory.module_name, version, [advisory.patched_versions or ""])
    return Observation(
        kind=Kind.DEPENDENCY,
        tool=_TOOL,
        rule=rule,
        title=title_of(rule, package, advisory.title),
        severity=severity_named(advisory.severity),
        package=package,
        description=advisory.overview or "",
        solution=advisory.recommendation or "",
        advisories=names_of(rule, advisory.cves or ()),
        cwes=cwes_in(advisory.cwe),
        cvss=advisory.score,
    )
