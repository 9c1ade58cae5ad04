"""The JSON of `cargo audit`."""

from typing import Any

from msgspec import Struct, field

from cypherfix_core.prose import set_aside_notes
from cypherfix_core.records.findings import Kind
from cypherfix_core.reports.formats.packages import names_of, title_of
from cypherfix_core.reports.interface import Observation, Reading, Scan
from cypherfix_core.reports.parsing.document import Document
from cypherfix_core.reports.vocabulary.ecosystems import package_of
from cypherfix_core.reports.vocabulary.ratings import cvss_of, severity_of_cvss

NAME = "cargo_audit"
LABEL = "cargo-audit"
MARKS: tuple[str, ...] = ('"advisory-count"', '"dependency-count"')

_TOOL = "cargo-audit"
_FILTERS = ("ignore", "severity", "target_arch", "target_os")


class _Advisory(Struct, frozen=True):
    id: str
    title: str | None = None
    description: str | None = None
    aliases: tuple[str, ...] | None = None
    cvss: str | None = None


class _Crate(Struct, frozen=True):
    name: str
    version: str


class _Versions(Struct, frozen=True):
    patched: tuple[str, ...] = ()


class _Vulnerability(Struct, frozen=True):
    advisory: _Advisory
    package: _Crate
    versions: _Versions = _Versions()


class _Vulnerabilities(Struct, frozen=True):
    entries: list[_Vulnerability] = field(name="list")


class _Report(Struct, frozen=True):
    vulnerabilities: _Vulnerabilities
    warnings: dict[str, list[Any]] | None = None  # by kind: unmaintained, unsound, yanked
    settings: dict[str, Any] | None = None


def recognises(document: Document) -> bool:
    return {"lockfile", "vulnerabilities"} <= document.keys


def read(document: Document) -> Reading:
    report = document.parse(_Report)
    observations = [_observe(one) for one in report.vulnerabilities.entries]
    warnings = {kind: len(listed) for kind, listed in (report.warnings or {}).items()}
    scan = Scan(tool=_TOOL, is_partial=any(map((report.settings or {}).get, _FILTERS)))
    return Reading(len(observations), observations, set_aside_notes("warning", warnings), [scan])


def _observe(one: _Vulnerability) -> Observation:
    advisory, cvss = one.advisory, cvss_of(one.advisory.cvss)
    package = package_of("crates.io", one.package.name, one.package.version, one.versions.patched)
    return Observation(
        kind=Kind.DEPENDENCY,
        tool=_TOOL,
        rule=advisory.id,
        title=title_of(advisory.id, package, advisory.title),
        severity=severity_of_cvss(cvss),
        package=package,
        description=advisory.description or "",
        advisories=names_of(advisory.id, advisory.aliases or ()),
        cvss=cvss,
    )
