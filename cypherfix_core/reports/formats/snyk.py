"""The JSON of `snyk test` and `snyk container test`. Snyk Code writes SARIF."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from cypherfix_core.errors import InputError
from cypherfix_core.prose import set_aside_notes
from cypherfix_core.records.findings import Kind, Package, Severity
from cypherfix_core.reports.formats.packages import in_image, names_of, title_of
from cypherfix_core.reports.interface import Gap, Observation, Place, Reading, Scan
from cypherfix_core.reports.parsing.document import Document
from cypherfix_core.reports.vocabulary.ecosystems import (
    ecosystem_named,
    go_import,
    image_name,
    package_of,
)
from cypherfix_core.reports.vocabulary.package_urls import SYSTEM_TYPES
from cypherfix_core.reports.vocabulary.ratings import (
    cvss_of,
    cwes_in,
    epss_of,
    severity_named,
    severity_of_cvss,
)

NAME = "snyk"
LABEL = "Snyk"
MARKS: tuple[str, ...] = ('"upgradePath"', '"displayTargetFile"')

_FAILURE = {"ok", "error", "path"}
_IMAGE = "docker-image|"  # starts the name of an image's project
_SYSTEMS = (*SYSTEM_TYPES, "linux")


class _Record(Struct, frozen=True, rename="camel", gc=False):
    pass


class _Epss(_Record, frozen=True):
    probability: Any = None


class _Issue(_Record, frozen=True):
    """Listed once for each path that leads to the package."""

    id: str
    package_name: str
    name: str | list[str] | None = None  # "source/binary" in a system; a list with --group-issues
    version: str | None = None
    package_manager: str | None = None
    type: str | None = None
    title: str | None = None
    description: str | None = None
    severity: str | None = None
    severity_with_critical: str | None = None
    cvss_score: Any = None
    epss_details: _Epss | None = None
    identifiers: dict[str, list[str | int] | None] | None = None
    fixed_in: tuple[str, ...] | None = None
    nearest_fixed_in_version: str | None = None


class _Filtered(_Record, frozen=True):
    ignore: list[_Record] | None = None
    patch: list[_Record] | None = None


class _Project(_Record, frozen=True):
    vulnerabilities: list[_Issue] | None = None
    applications: "list[_Project] | None" = None  # those inside an image
    package_manager: str | None = None
    project_name: str | None = None
    display_target_file: str | None = None
    path: str | None = None
    severity_threshold: str | None = None
    filtered: _Filtered | None = None
    error: str | None = None

    @property
    def image(self) -> str:
        name = self.project_name or ""
        if name.startswith(_IMAGE):
            return image_name(name.removeprefix(_IMAGE))
        if self.package_manager not in _SYSTEMS:
            return ""
        # With --project-name only the path is left, which repeats the name: "acme/shop:1/shop".
        return image_name(re.sub(r"(:[^/:]++)/[^:]*+$", r"\1", self.path or ""))


def recognises(document: Document) -> bool:
    keys = set(document.first_record)
    return keys == _FAILURE or {"packageManager", "vulnerabilities"} <= keys


def read(document: Document) -> Reading:
    projects = document.parse_records(_Project)
    tested = [one for one in projects if one.vulnerabilities is not None]
    failed = [one for one in projects if one.vulnerabilities is None]
    if not tested:
        raise InputError(f"the test failed ({_cause(failed[0])}); run it again")
    observations, set_aside = [], Counter[str]()
    for top in tested:
        for project in (top, *(top.applications or ())):
            issues, filtered = project.vulnerabilities or (), project.filtered or _Filtered()
            flaws = [issue for issue in issues if issue.type != "license"]
            observations += [_observe(issue, project, top.image) for issue in flaws]
            set_aside["about a licence"] += len(issues) - len(flaws)
            set_aside["ignored"] += len(filtered.ignore or ())
            set_aside["patched"] += len(filtered.patch or ())
    return Reading(
        len(observations) + set_aside.total(),
        observations,
        set_aside_notes("result", set_aside),
        list(_scans(tested)),
        gaps=[
            Gap(f"the test of {one.path or 'a project'} failed ({_cause(one)})") for one in failed
        ],
    )


def _cause(project: _Project) -> str:
    return (project.error or "no cause given").strip().partition("\n")[0].rstrip(".")


def _scans(projects: list[_Project]) -> Iterator[Scan]:
    floors = filter(None, (severity_named(one.severity_threshold) for one in projects))
    floor = max((one.rank for one in floors), default=0)
    manifests = {one.display_target_file or "" for one in projects if not one.image}
    for image in dict.fromkeys(one.image for one in projects):
        yield Scan(
            tool=NAME,
            subject=image,
            hidden=[one for one in Severity if one.rank < floor],
            files=None if image or "" in manifests else manifests,
        )


def _observe(issue: _Issue, project: _Project, image: str) -> Observation:
    is_of_system = project.package_manager in _SYSTEMS
    package, ids = _package(issue, project, is_of_system), issue.identifiers or {}
    aliases = (str(name) for kind in ("CVE", "GHSA") for name in ids.get(kind) or ())
    word, cvss = issue.severity_with_critical or issue.severity, cvss_of(issue.cvss_score)
    seen = Observation(
        kind=Kind.DEPENDENCY,
        tool=NAME,
        rule=issue.id,
        title=title_of(issue.id, package, issue.title),
        severity=severity_named(word) or severity_of_cvss(cvss),
        place=Place(path=project.display_target_file) if project.display_target_file else None,
        package=package,
        description=issue.description or "",
        advisories=names_of(issue.id, aliases),
        cwes=cwes_in(ids.get("CWE")),
        cvss=cvss,
        epss=epss_of(issue.epss_details and issue.epss_details.probability),
    )
    return in_image(seen, image, is_of_system=is_of_system)


def _package(issue: _Issue, project: _Project, is_of_system: bool) -> Package:
    ecosystem = ecosystem_named(issue.package_manager) or ecosystem_named(project.package_manager)
    name = issue.package_name
    if is_of_system and isinstance(issue.name, str):
        name = issue.name.rpartition("/")[2]
    elif ecosystem == "Go":
        name = go_import(name)
    fixes = issue.fixed_in or [issue.nearest_fixed_in_version or ""]
    return package_of(ecosystem, name, issue.version, fixes)
