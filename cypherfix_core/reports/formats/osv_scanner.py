"""OSV-Scanner's JSON, versions 1 and 2."""

import re
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from cypherfix_core.prose import note
from cypherfix_core.records.findings import Asset, Kind, Package, Severity
from cypherfix_core.reports.formats.packages import names_of, title_of
from cypherfix_core.reports.interface import Observation, Place, Reading, Scan
from cypherfix_core.reports.parsing.document import Document
from cypherfix_core.reports.vocabulary.ecosystems import (
    ecosystem_named,
    image_name,
    is_system,
    package_of,
)
from cypherfix_core.reports.vocabulary.osv_records import Named, OsvRecord, Particulars
from cypherfix_core.reports.vocabulary.ratings import (
    MALICIOUS_CODE,
    cvss_of,
    cwes_in,
    marks_malware,
    severity_named,
    severity_of_cvss,
)

NAME = "osv_scanner"
LABEL = "OSV-Scanner"
MARKS: tuple[str, ...] = ('"experimental_config"', '"database_specific"', '"ecosystem"')

_TOOL = "osv-scanner"
_BARE = re.compile(r'\s*+\{\s*+"results"\s*+:\s*+(?:null|\[\s*+\])')
_IF_MALICIOUS = (
    "Remove the package. Treat every machine that installed it as compromised, "
    "and rotate the credentials that it held."
)


class _Record(Struct, frozen=True, gc=False):
    pass


class _Package(Named, frozen=True):
    os_package_name: str = ""
    version: str = ""
    commit: str = ""


class _Vulnerability(OsvRecord, frozen=True, kw_only=True):
    upstream: tuple[str, ...] | None = None  # the problems that a distribution's record takes up
    summary: str | None = None
    details: str | None = None


class _Analysis(_Record, frozen=True):
    called: bool = True
    unimportant: bool = False


class _Group(_Record, frozen=True):
    """The records that are one advisory."""

    ids: tuple[str, ...] | None = None
    aliases: tuple[str, ...] | None = None
    max_severity: Any = None
    experimental_analysis: dict[str, _Analysis] | None = None
    early_analysis: dict[str, _Analysis] | None = field(default=None, name="experimentalAnalysis")


class _Entry(_Record, frozen=True):
    package: _Package
    vulnerabilities: list[_Vulnerability] | None = None
    groups: list[_Group] | None = None
    dependency_groups: list[str] | None = None


class _Source(_Record, frozen=True):
    path: str = ""
    type: str = ""


class _Result(_Record, frozen=True):
    source: _Source | None = None
    packages: list[_Entry] | None = None


class _Image(_Record, frozen=True):
    os: str | None = None


class _Report(_Record, frozen=True):
    results: list[_Result] | None
    image_metadata: _Image | None = None


def recognises(document: Document) -> bool:
    keys, text = document.keys, document.text
    if keys == {"results"}:
        return bool(_BARE.match(document.body)) or all(
            mark in text for mark in ('"source"', '"packages"', '"ecosystem"')
        )
    return "results" in keys and bool(keys & {"experimental_config", "image_metadata"})


def read(document: Document) -> Reading:
    report = document.parse(_Report)
    image = _image_of(report)
    observations, withdrawn, count = [], [], 0
    for result in report.results or ():
        for entry in result.packages or ():
            groups, source = _groups(entry), result.source or _Source()
            for one in entry.vulnerabilities or ():
                count += 1
                if one.withdrawn and not one.withdrawn.startswith("0001"):  # Go's time when unset
                    withdrawn.append(one.id)
                else:
                    seen = _observe(one, groups.get(one.id, _Group()), entry.package, source, image)
                    if not {"dev", "test"}.isdisjoint(entry.dependency_groups or ()):
                        seen = replace(seen, is_development=True)
                    observations += _by_problem(seen, one.upstream) if one.upstream else [seen]
    # An image without a name cannot be told from the next, nor a bare empty list from any tool's.
    is_vague = report.image_metadata is not None or (
        not report.results and document.keys == {"results"}
    )
    return Reading(
        count,
        observations,
        note("result", "set aside (withdrawn)", withdrawn),
        [Scan(tool=_TOOL, subject=image, is_partial=is_vague)],
    )


def _image_of(report: _Report) -> str:
    if report.image_metadata is not None:
        return f"image of {report.image_metadata.os or 'an unknown system'}"
    sources = (result.source for result in report.results or () if result.source)
    return next((image_name(one.path) for one in sources if one.type == "docker"), "")


def _groups(entry: _Entry) -> dict[str, _Group]:
    """By record. One that takes up several problems ties them into a group, so its names go."""
    downstream = {one.id for one in entry.vulnerabilities or () if one.upstream}
    groups: dict[str, _Group] = {}
    for group in entry.groups or ():
        ids = group.ids or ()
        trusted = group if downstream.isdisjoint(ids) else replace(group, ids=(), aliases=())
        groups.update(dict.fromkeys(ids, trusted))
    return groups


def _by_problem(seen: Observation, upstream: tuple[str, ...]) -> list[Observation]:
    """Upstream names are not aliases of one another: a bulletin gives a finding for each CVE."""
    if any(name.startswith("CVE-") for name in seen.advisories):
        return [seen]
    cves = sorted({name for name in upstream if name.startswith("CVE-")})
    if len(cves) > 1:
        return [replace(seen, advisories=(cve,), detail=cve) for cve in cves]
    only = cves or (upstream if len(upstream) == 1 else ())
    return [replace(seen, advisories=names_of(seen.rule, (*seen.advisories, *only)))]


def _observe(
    one: _Vulnerability, group: _Group, seen: _Package, source: _Source, image: str
) -> Observation:
    package = _package(seen, one)
    is_of_system = source.type in ("os", "docker") or is_system(package.ecosystem)
    has_manifest = source.path and source.type not in ("sbom", "git") and not is_of_system
    names = names_of(one.id, (*(one.aliases or ()), *(group.ids or ()), *(group.aliases or ())))
    specific = one.database_specific or Particulars()
    cwes = cwes_in(specific.cwe_ids if isinstance(specific.cwe_ids, list) else ())
    is_malicious = marks_malware(names)
    analyses = group.experimental_analysis or group.early_analysis or {}
    analysis = analyses.get(one.id, _Analysis())
    cvss = one.cvss() or cvss_of(group.max_severity)
    if analysis.unimportant:
        severity: Severity | None = Severity.INFO
    else:
        words = (specific.severity, *(entry.score for entry in one.severity or ()))
        named = (severity_named(word) for word in words if isinstance(word, str))
        severity = next(filter(None, named), None) or severity_of_cvss(cvss)
    uncalled = "" if analysis.called else "OSV-Scanner found no call of the vulnerable code.\n\n"
    return Observation(
        kind=Kind.IMAGE if is_of_system else Kind.DEPENDENCY,
        tool=_TOOL,
        rule=one.id,
        title=title_of(one.id, package, one.summary),
        severity=severity,
        place=Place(path=source.path) if has_manifest else None,
        subject=image,
        package=package,
        description=uncalled + (one.details or ""),
        solution=_IF_MALICIOUS if is_malicious else "",
        advisories=names,
        cwes=cwes or ((MALICIOUS_CODE,) if is_malicious else ()),
        cvss=cvss,
        assets=(Asset("image", image or image_name("")),) if image or is_of_system else (),
        evidence=f"Found at {source.path}" if source.path and not is_of_system else "",
    )


def _package(seen: _Package, advisory: _Vulnerability) -> Package:
    fixes = [
        version
        for affected in advisory.affected or ()
        if affected.package and _is_about(affected.package, seen)
        for version in affected.fixed_versions()
    ]
    name = seen.os_package_name or seen.name or "unnamed package"
    return package_of(seen.ecosystem, name, seen.version or seen.commit, fixes)


def _is_about(affected: Named, seen: _Package) -> bool:
    """An advisory lists other packages too, and other releases of a distribution."""
    if not f"{affected.ecosystem}:".startswith(f"{seen.ecosystem}:"):
        return False
    if affected.name == seen.name:
        return True
    ecosystem = ecosystem_named(seen.ecosystem)
    return package_of(ecosystem, affected.name) == package_of(ecosystem, seen.name)
