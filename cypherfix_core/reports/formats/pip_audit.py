"""pip-audit's JSON: an object, or the bare array of its early versions."""

from msgspec import Struct

from cypherfix_core.prose import note
from cypherfix_core.records.findings import Kind
from cypherfix_core.reports.formats.packages import names_of, title_of
from cypherfix_core.reports.interface import Observation, Reading, Scan
from cypherfix_core.reports.parsing.document import Document
from cypherfix_core.reports.vocabulary.ecosystems import package_of

NAME = "pip_audit"
LABEL = "pip-audit"
MARKS: tuple[str, ...] = ('"vulns"', '"skip_reason"')

_TOOL = "pip-audit"


class _Vulnerability(Struct, frozen=True):
    id: str
    fix_versions: tuple[str, ...] | None = None
    aliases: tuple[str, ...] | None = None
    description: str | None = None


class _Dependency(Struct, frozen=True):
    name: str
    version: str = ""
    vulns: list[_Vulnerability] | None = None  # absent when the package was not audited


class _Report(Struct, frozen=True):
    dependencies: list[_Dependency]


def recognises(document: Document) -> bool:
    if document.rows is not None:
        return all("name" in row for row in document.rows) and any(
            row.keys() & {"vulns", "skip_reason"} for row in document.rows
        )
    if document.keys == {"dependencies", "fixes"}:
        return True
    # A package.json may hold nothing but "dependencies" too, as an object.
    return document.keys == {"dependencies"} and document.body.partition(":")[2].lstrip()[0] == "["


def read(document: Document) -> Reading:
    if document.rows is None:
        dependencies = document.parse(_Report).dependencies
    else:
        dependencies = document.parse(list[_Dependency])
    observations = [
        _observe(dependency, vulnerability)
        for dependency in dependencies
        for vulnerability in dependency.vulns or ()
    ]
    skipped = [dependency.name for dependency in dependencies if dependency.vulns is None]
    audited = [
        package_of("PyPI", one.name, one.version) for one in dependencies if one.vulns is not None
    ]
    scans = [Scan(tool=_TOOL, packages=audited)]
    return Reading(len(observations), observations, note("package", "not audited", skipped), scans)


def _observe(dependency: _Dependency, vulnerability: _Vulnerability) -> Observation:
    fixes = vulnerability.fix_versions or ()
    package = package_of("PyPI", dependency.name, dependency.version, fixes)
    return Observation(
        kind=Kind.DEPENDENCY,
        tool=_TOOL,
        rule=vulnerability.id,
        title=title_of(vulnerability.id, package),
        severity=None,
        package=package,
        description=vulnerability.description or "",
        advisories=names_of(vulnerability.id, vulnerability.aliases or ()),
    )
