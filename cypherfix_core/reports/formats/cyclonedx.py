"""The vulnerabilities in a CycloneDX bill of materials or VEX document, in JSON or XML."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import unquote

from msgspec import Struct, field

from cypherfix_core.prose import set_aside_notes
from cypherfix_core.records.findings import Kind, Package, Severity
from cypherfix_core.reports.formats.packages import (
    SBOM,
    advised_versions,
    in_image,
    names_of,
    title_of,
)
from cypherfix_core.reports.interface import Gap, Observation, Reading, Scan
from cypherfix_core.reports.parsing.document import Document
from cypherfix_core.reports.vocabulary.ecosystems import image_name, is_language, package_of
from cypherfix_core.reports.vocabulary.package_urls import is_of_a_system, package_at
from cypherfix_core.reports.vocabulary.ratings import (
    cvss_of,
    cwes_in,
    severity_named,
    severity_of_cvss,
)
from cypherfix_core.reports.vocabulary.timestamps import parse_timestamp

NAME = "cyclonedx"
LABEL = "CycloneDX"
MARKS: tuple[str, ...] = ('"bomFormat"', "<bom ")

_XML_LISTS = {
    "components",
    "vulnerabilities",
    "references",
    "ratings",
    "cwes",
    "affects",
    "versions",
}
_NOT_AFFECTED = "not affected"
_CLOSED_STATES = {
    "not_affected": _NOT_AFFECTED,
    "false_positive": "a false positive",
    "resolved": "resolved",
    "resolved_with_pedigree": "resolved",
}
_CEILING = re.compile(r"<([^=|\s][^|\s]*+)")  # in "vers:npm/>=1.0.0|<1.2.6"
# Trivy writes an empty list of vulnerabilities even when it did not look for any.
_NO_SCAN = Gap(
    "lists no vulnerabilities, and an SBOM does not show that any were looked for;"
    " scan it, as with `grype sbom:FILE -o json`"
)


class _Record(Struct, frozen=True, gc=False):
    pass


class _Source(_Record, frozen=True):
    name: str | None = None


class _Rating(_Record, frozen=True):
    source: _Source | None = None
    score: Any = None
    severity: str | None = None
    method: str | None = None
    vector: str | None = None

    @property
    def is_lesser(self) -> bool:
        return (self.method or "").startswith(("CVSSv2", "OWASP"))

    @property
    def cvss(self) -> float | None:
        if not (self.method or "CVSS").startswith("CVSS"):
            return None
        score = self.score.get("base") if isinstance(self.score, dict) else self.score
        return cvss_of(score) or cvss_of(self.vector)


class _Reference(_Record, frozen=True):
    id: str | None = None


class _Analysis(_Record, frozen=True):
    state: str | None = None


class _Versions(_Record, frozen=True):
    version: str | None = None
    range: str | None = None
    status: str | None = None


class _Affected(_Record, frozen=True):
    ref: str = ""
    versions: list[_Versions] | None = None


class _Vulnerability(_Record, frozen=True):
    id: str | None = None
    ref: str = ""  # in place of `affects`, before version 1.4
    source: _Source | None = None
    references: list[_Reference] | None = None
    ratings: list[_Rating] | None = None
    cwes: list[int | str] | None = None
    description: str | None = None
    detail: str | None = None
    recommendation: str | None = None
    analysis: _Analysis | None = None
    affects: list[_Affected] | None = None


class _Component(_Record, frozen=True):
    ref: str | None = field(default=None, name="bom-ref")
    type: str | None = None
    group: str | None = None
    name: str | None = None
    version: str | None = None
    purl: str | None = None
    components: "list[_Component] | None" = None
    vulnerabilities: list[_Vulnerability] | None = None  # before version 1.4


class _Metadata(_Record, frozen=True):
    timestamp: str | None = None
    tools: Any = None  # its shape differs by version
    component: _Component | None = None


class _Bom(_Record, frozen=True):
    metadata: _Metadata | None = None
    components: list[_Component] | None = None
    vulnerabilities: list[_Vulnerability] | None = None


def recognises(document: Document) -> bool:
    if document.tag.rpartition(":")[2] == "bom":
        return "cyclonedx.org/schema/bom" in document.text
    return "bomFormat" in document.keys


def read(document: Document) -> Reading:
    bom = document.parse_xml_as(_Bom, _XML_LISTS) if document.tag else document.parse(_Bom)
    metadata = bom.metadata or _Metadata()
    subject = metadata.component or _Component()
    image = image_name(subject.name or "") if subject.type == "container" else ""
    components = list(_flattened([subject, *(bom.components or ())]))
    by_ref = {one.ref: one for one in components if one.ref}
    listed = [(one, _affected(one, by_ref)) for one in bom.vulnerabilities or ()]
    listed += [(one, [(its, [])]) for its in components for one in its.vulnerabilities or ()]
    if not listed and "grype" not in str(metadata.tools).lower():  # which always looks
        return Reading(0, (), gaps=[_NO_SCAN])
    observations, set_aside = [], Counter[str]()
    for one, affected in listed:
        remaining = [(its, versions) for its, versions in affected if not _is_spared(its, versions)]
        closed = _CLOSED_STATES.get((one.analysis and one.analysis.state) or "")
        if closed or not remaining:
            set_aside[closed or _NOT_AFFECTED] += 1
        else:
            observations += [_observe(one, its, versions, image) for its, versions in remaining]
    at = parse_timestamp(metadata.timestamp)
    # A document of VEX statements alone speaks of the vulnerabilities that someone looked into.
    is_partial = not image or not bom.components
    scan = Scan(tool=NAME, subject=image or SBOM, at=at, is_partial=is_partial)
    return Reading(len(listed), observations, set_aside_notes("result", set_aside), [scan])


def _flattened(components: Iterable[_Component]) -> Iterator[_Component]:
    left = list(components)
    while left:
        yield (component := left.pop())
        left += component.components or ()


def _affected(
    vulnerability: _Vulnerability, by_ref: Mapping[str, _Component]
) -> list[tuple[_Component, list[_Versions]]]:
    """A component of another document is known only by its reference, often a package URL."""
    found = []
    for one in vulnerability.affects or [_Affected(vulnerability.ref)]:
        ref = unquote(one.ref.partition("#")[2]) if one.ref.startswith("urn:cdx:") else one.ref
        found.append((by_ref.get(ref) or _Component(ref=ref, purl=ref), one.versions or []))
    return found


def _is_spared(component: _Component, versions: list[_Versions]) -> bool:
    own = component.version
    return any(own and (one.version, one.status) == (own, "unaffected") for one in versions)


def _observe(
    one: _Vulnerability, component: _Component, versions: list[_Versions], image: str
) -> Observation:
    aliases = [reference.id for reference in one.references or ()]
    rule = one.id or next(filter(None, aliases), "unnamed")
    package = _package(component, versions, one.recommendation or "")
    severity, cvss = _rating(one)
    seen = Observation(
        kind=Kind.DEPENDENCY,
        tool=NAME,
        rule=rule,
        title=title_of(rule, package) if package else f"{rule} in an unlisted component",
        severity=severity,
        subject=SBOM,
        package=package,
        description=one.detail or one.description or "",
        solution=one.recommendation or "",
        advisories=names_of(rule, aliases),
        cwes=cwes_in(one.cwes),
        cvss=cvss,
        evidence="" if package else f"Reference: {component.ref or 'none'}",
    )
    # In an image, what no language's tool installed came with the base.
    is_of_base = bool(image and package and not is_language(package.ecosystem))
    return in_image(seen, image, is_of_system=is_of_base or is_of_a_system(component.purl))


def _package(component: _Component, versions: list[_Versions], advice: str) -> Package | None:
    if named := package_at(component.purl):
        ecosystem, name, version = named.ecosystem, named.name, named.version
    elif component.name:
        ecosystem, version = "", ""
        name = ":".join(filter(None, (component.group, component.name)))
    else:
        return None
    fixes = advised_versions(advice, name)
    for one in versions:
        if one.status == "unaffected":
            fixes.append(one.version or "")
        elif one.status != "unknown":
            fixes += _CEILING.findall(one.range or "")
    return package_of(ecosystem, name, component.version or version, fixes)


def _rating(vulnerability: _Vulnerability) -> tuple[Severity | None, float | None]:
    """That of the advisory's own source comes first, unless its method is a lesser one."""
    ratings = sorted(
        vulnerability.ratings or (),
        key=lambda one: (
            one.is_lesser,
            not one.source or one.source != vulnerability.source,
        ),
    )
    cvss = next(filter(None, (one.cvss for one in ratings)), None)
    words = (severity_named(one.severity) for one in ratings)
    return next(filter(None, words), severity_of_cvss(cvss)), cvss
