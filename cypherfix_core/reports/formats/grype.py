"""Grype's JSON, of a folder, a file, an image or an SBOM."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from cypherfix_core.prose import note
from cypherfix_core.records.findings import Asset, Kind, Package, Signal
from cypherfix_core.reports.formats.packages import SBOM, names_of, place_in, title_of
from cypherfix_core.reports.interface import Observation, Reading, Scan
from cypherfix_core.reports.parsing.document import Document
from cypherfix_core.reports.vocabulary.ecosystems import (
    ecosystem_named,
    image_name,
    is_language,
    package_of,
)
from cypherfix_core.reports.vocabulary.package_urls import SYSTEM_TYPES, package_at
from cypherfix_core.reports.vocabulary.ratings import cvss_of, cwes_in, epss_of, severity_named
from cypherfix_core.reports.vocabulary.timestamps import parse_timestamp

NAME = "grype"
LABEL = "Grype"
MARKS: tuple[str, ...] = ('"matchDetails"', '"relatedVulnerabilities"')

_FILTERS = ("only-fixed", "only-notfixed", "ignore-wontfix", "exclude")


class _Record(Struct, frozen=True, rename="camel", gc=False):
    pass


class _Metrics(_Record, frozen=True):
    base_score: Any = None


class _Cvss(_Record, frozen=True):
    version: str | None = None
    vector: str | None = None
    metrics: _Metrics | None = None


class _Epss(_Record, frozen=True):
    epss: Any = None


class _Cwe(_Record, frozen=True):
    cwe: str | None = None


class _Fix(_Record, frozen=True):
    versions: tuple[str, ...] | None = None


class _Vulnerability(_Record, frozen=True):
    id: str
    severity: str | None = None
    description: str | None = None
    cvss: list[_Cvss] | None = None
    cvss_v3: _Metrics | None = None  # in early versions, as is `fixed_in_version`
    epss: list[_Epss] | None = None
    cwes: list[_Cwe | str] | None = None
    known_exploited: list[_Record] | None = None
    fix: _Fix | None = None
    fixed_in_version: str | None = None


class _Location(_Record, frozen=True):
    path: str = ""


class _Artifact(_Record, frozen=True):
    name: str
    version: str | None = None
    type: str | None = None
    language: str | None = None
    purl: str | None = None
    locations: list[_Location | str] | None = None


class _Match(_Record, frozen=True):
    vulnerability: _Vulnerability
    artifact: _Artifact
    related_vulnerabilities: list[_Vulnerability] | None = None


class _Image(_Record, frozen=True):
    user_input: str = ""
    tags: tuple[str, ...] | None = None


class _Source(_Record, frozen=True):
    type: str = ""
    target: _Image | str | None = None


class _Distro(_Record, frozen=True):
    name: str | None = None


class _Descriptor(_Record, frozen=True):
    timestamp: str | None = None
    configuration: dict[str, Any] | None = None


class _Report(_Record, frozen=True):
    matches: list[_Match] | None
    ignored_matches: list[_Record] | None = None
    source: _Source | None = None
    distro: _Distro | None = None
    descriptor: _Descriptor | None = None


class _Scanned(Struct, frozen=True, kw_only=True):
    subject: str = ""
    folder: str = ""
    image: str = ""
    distro: str | None = None


def recognises(document: Document) -> bool:
    keys, text = document.keys, document.text
    if "matches" not in keys:
        return False
    has_mark = "descriptor" in keys or {"source", "distro"} <= keys
    return has_mark or ('"vulnerability"' in text and '"artifact"' in text)


def read(document: Document) -> Reading:
    report = document.parse(_Report)
    source, descriptor = report.source or _Source(), report.descriptor or _Descriptor()
    scanned = _scanned(source, report.distro.name if report.distro else None)
    observations = [_observe(match, scanned) for match in report.matches or ()]
    is_filtered = any(map((descriptor.configuration or {}).get, _FILTERS))
    file = place_in(scanned.folder, scanned.folder) if source.type == "file" else None
    scan = Scan(
        tool=NAME,
        subject=scanned.subject,
        at=parse_timestamp(descriptor.timestamp),
        is_partial=is_filtered or scanned.subject == SBOM,
        root=file.root if file else scanned.folder,
        files=[file.path] if file else None,
    )
    ignored = len(report.ignored_matches or ())
    notes = note("result", "set aside (ignored)", ignored)
    return Reading(len(observations) + ignored, observations, notes, [scan])


def _scanned(source: _Source, distro: str | None) -> _Scanned:
    """An SBOM that says what it was made of passes for that."""
    target = source.target or ""
    if isinstance(target, _Image):
        image = image_name(target.user_input, target.tags or ())
    elif source.type == "image":
        image = image_name(target)
    elif source.type in ("directory", "file", ""):
        return _Scanned(folder=target, distro=distro)
    else:
        return _Scanned(subject=SBOM, distro=distro)
    return _Scanned(subject=image, image=image, distro=distro)


def _observe(match: _Match, scanned: _Scanned) -> Observation:
    own, artifact = match.vulnerability, match.artifact
    records = (own, *(match.related_vulnerabilities or ()))
    package = _package(artifact, own, scanned.distro)
    # In an image, a program that no language's tool installed came with the base.
    is_system = artifact.type in SYSTEM_TYPES or (
        bool(scanned.image) and not is_language(package.ecosystem)
    )
    image = scanned.image or (image_name("") if is_system else "")
    first = artifact.locations[0] if artifact.locations else ""
    path = first if isinstance(first, str) else first.path
    cwes = (cwe for record in records for cwe in record.cwes or ())
    chances = [epss_of(entry.epss) for record in records for entry in record.epss or ()]
    return Observation(
        kind=Kind.IMAGE if is_system else Kind.DEPENDENCY,
        tool=NAME,
        rule=own.id,
        title=title_of(own.id, package),
        severity=next(filter(None, (severity_named(one.severity) for one in records)), None),
        place=place_in(scanned.folder, path) if path and not is_system else None,
        subject=scanned.subject,
        package=package,
        description=next((one.description for one in records if one.description), ""),
        advisories=names_of(own.id, [one.id for one in records]),
        cwes=cwes_in([cwe if isinstance(cwe, str) else cwe.cwe for cwe in cwes]),
        cvss=_cvss(records),
        epss=max((chance for chance in chances if chance is not None), default=None),
        assets=(Asset("image", image),) if image else (),
        evidence=f"Found at {path}" if path and artifact.type not in SYSTEM_TYPES else "",
        signals=(Signal.CISA_KEV,) if any(one.known_exploited for one in records) else (),
    )


def _package(artifact: _Artifact, advisory: _Vulnerability, distro: str | None) -> Package:
    fixes = (advisory.fix and advisory.fix.versions) or (advisory.fixed_in_version or "",)
    named = package_at(artifact.purl)
    if named and named.ecosystem == "Maven":  # Grype's own name lacks the group
        return package_of("Maven", named.name, artifact.version, fixes)
    word = distro if artifact.type in SYSTEM_TYPES else artifact.type
    ecosystem = ecosystem_named(word) or artifact.language
    return package_of(ecosystem, artifact.name, artifact.version, fixes)


def _cvss(records: Sequence[_Vulnerability]) -> float | None:
    """The first that is given, which is the advisory's own if it has one; version 2 comes last."""
    oldest = None
    for record in records:
        for entry in record.cvss or (_Cvss(metrics=record.cvss_v3),):
            score = cvss_of(entry.metrics and entry.metrics.base_score) or cvss_of(entry.vector)
            if score and entry.version != "2.0":
                return score
            oldest = oldest or score
    return oldest
