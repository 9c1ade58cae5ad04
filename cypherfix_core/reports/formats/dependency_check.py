"""OWASP Dependency-Check's JSON and XML."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from cypherfix_core.prose import counted, note
from cypherfix_core.records.findings import Kind, Package, Signal
from cypherfix_core.reports.formats.packages import title_of
from cypherfix_core.reports.interface import Gap, Observation, Place, Reading, Scan
from cypherfix_core.reports.parsing.document import Document
from cypherfix_core.reports.vocabulary.ecosystems import package_of
from cypherfix_core.reports.vocabulary.npm_ranges import first_clear
from cypherfix_core.reports.vocabulary.package_urls import package_at
from cypherfix_core.reports.vocabulary.ratings import (
    cvss_of,
    cwes_in,
    severity_named,
    severity_of_cvss,
)
from cypherfix_core.reports.vocabulary.timestamps import parse_timestamp

NAME = "dependency_check"
LABEL = "Dependency-Check"
MARKS: tuple[str, ...] = ('"reportSchema"', '"evidenceCollected"', "<evidenceCollected")

_TOOL = "dependency-check"
_XML_LISTS = {
    "analysisExceptions",
    "dependencies",
    "identifiers",
    "vulnerabilities",
    "cwes",
    "vulnerableSoftware",
}
# What follows a manifest's path names one of its entries: "package-lock.json?qs".
_ENTRY = re.compile(r"(\.(?:json|lock|yaml|txt|mod|toml|config))[?:].*")


class _Record(Struct, frozen=True, rename="camel", gc=False):
    pass


class _Cvss(_Record, frozen=True):
    base_score: Any = None
    score: Any = None  # in version 2


class _Software(_Record, frozen=True):
    id: str = ""  # a CPE
    text: str = ""  # the same, in XML
    vulnerability_id_matched: Any = None
    version_end_excluding: str | None = None
    software: "_Software | None" = None  # JSON wraps each entry


class _Vulnerability(_Record, frozen=True):
    name: str
    tag: str = ""  # XML lists the suppressed ones among the others
    severity: str | None = None
    description: str | None = None
    cwes: list[str] | None = None
    cvssv2: _Cvss | None = None
    cvssv3: _Cvss | None = None
    cvssv4: _Cvss | None = None
    cvss_v2: _Cvss | None = None  # as XML spells them
    cvss_v3: _Cvss | None = None
    cvss_v4: _Cvss | None = None
    known_exploited_vulnerability: Any = None
    vulnerable_software: list[_Software | str] | None = None

    @property
    def cvss(self) -> float | None:
        given = (self.cvssv3, self.cvss_v3, self.cvssv4, self.cvss_v4, self.cvssv2, self.cvss_v2)
        return next(
            filter(None, (cvss_of(one.base_score or one.score) for one in given if one)), None
        )


class _Identifier(_Record, frozen=True):
    id: str | None = None


class _Dependency(_Record, frozen=True):
    file_name: str | None = None
    file_path: str | None = None
    packages: list[_Identifier] | None = None
    identifiers: list[_Identifier] | None = None  # the same, in XML
    vulnerabilities: list[_Vulnerability] | None = None
    suppressed_vulnerabilities: list[_Record] | None = None


class _Info(_Record, frozen=True):
    analysis_exceptions: list[Any] | None = None
    report_date: str | None = None


class _Report(_Record, frozen=True):
    dependencies: list[_Dependency]
    scan_info: _Info | None = None
    project_info: _Info | None = None


def recognises(document: Document) -> bool:
    if document.tag == "analysis":
        return "dependency-check" in document.text or "DependencyCheck" in document.text
    return {"reportSchema", "dependencies"} <= document.keys


def read(document: Document) -> Reading:
    report = document.parse_xml_as(_Report, _XML_LISTS) if document.tag else document.parse(_Report)
    observations, suppressed = [], 0
    for dependency in report.dependencies:
        listed = dependency.vulnerabilities or ()
        active = [one for one in listed if one.tag != "suppressedVulnerability"]
        observations += [_observe(one, dependency) for one in active]
        suppressed += len(listed) - len(active) + len(dependency.suppressed_vulnerabilities or ())
    errors = len((report.scan_info or _Info()).analysis_exceptions or ())
    gap = Gap(f"the scan had {counted(errors, 'error')}, so its results may be incomplete")
    return Reading(
        len(observations) + suppressed,
        observations,
        note("result", "set aside (suppressed)", suppressed),
        [Scan(tool=_TOOL, at=parse_timestamp((report.project_info or _Info()).report_date))],
        gaps=[gap] if errors else [],
    )


def file_of(path: str) -> str:
    return _ENTRY.sub(r"\1", path)


def _observe(one: _Vulnerability, dependency: _Dependency) -> Observation:
    rule = f"NPM-{one.name}" if one.name.isdecimal() else one.name
    package, path = _package(dependency, list(_fixes(one))), dependency.file_path
    return Observation(
        kind=Kind.DEPENDENCY,
        tool=_TOOL,
        rule=rule,
        title=title_of(rule, package),
        severity=severity_named(one.severity) or severity_of_cvss(one.cvss),
        place=Place(path=file_of(path)) if path else None,
        package=package,
        description=one.description or "",
        advisories=(rule,),
        cwes=cwes_in(one.cwes),
        cvss=one.cvss,
        evidence=f"Found at {path}" if path else "",
        signals=(Signal.CISA_KEV,) if one.known_exploited_vulnerability else (),
    )


def _package(dependency: _Dependency, fixes: list[str]) -> Package:
    ids = dependency.packages or dependency.identifiers or ()
    named = next(filter(None, (package_at(one.id, fixes) for one in ids)), None)
    return named or package_of("", dependency.file_name or "unnamed package", "", fixes)


def _fixes(vulnerability: _Vulnerability) -> Iterator[str]:
    """Where the ranges of the matched product end. An advisory lists other products too."""
    entries = [
        _Software(id=one) if isinstance(one, str) else one.software or one
        for one in vulnerability.vulnerable_software or ()
    ]
    matched = {one.id or one.text for one in entries if one.vulnerability_id_matched == "true"}
    for one in entries:
        cpe = one.id or one.text
        if cpe in matched and one.version_end_excluding:
            yield one.version_end_excluding
        elif cpe.startswith("cpe:2.3:a:*:"):  # npm's range, in the place of a version
            yield from first_clear(cpe.replace("\\", ""), has_later_release=False)
