"""Trivy's JSON: schema 2, the bare array before it, and a Kubernetes cluster's."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime

from msgspec.structs import replace

from cypherfix_core.errors import InputError
from cypherfix_core.prose import note, set_aside_notes
from cypherfix_core.records.findings import Package
from cypherfix_core.reports.formats.packages import SBOM
from cypherfix_core.reports.formats.trivy.results import (
    TOOL,
    Scanned,
    manifest_of,
    observe_misconfiguration,
    observe_secret,
    observe_vulnerabilities,
    system_of,
)
from cypherfix_core.reports.formats.trivy.schema import (
    Artifact,
    Cluster,
    Metadata,
    Resource,
    Result,
)
from cypherfix_core.reports.interface import Observation, Place, Reading, Scan
from cypherfix_core.reports.parsing.document import Document
from cypherfix_core.reports.vocabulary.ecosystems import ecosystem_named, image_name, package_of
from cypherfix_core.reports.vocabulary.timestamps import parse_timestamp

NAME = "trivy"
LABEL = "Trivy"
MARKS: tuple[str, ...] = ('"ArtifactName"', '"VulnerabilityID"', '"MisconfSummary"')

_CLUSTER_KEYS = {
    *("SchemaVersion", "ClusterName", "Resources", "Findings"),
    *("Vulnerabilities", "Misconfigurations"),
}
_REMOTE = ("http://", "https://", "ssh://", "git@", "github.com/")
_NOT_OPEN = {"PASS": "passed", "EXCEPTION": "suppressed"}
# A report does not say which of Trivy's scanners ran, so each has a subject of its own, and a run
# of one resolves nothing that another found.
_PACKAGES, _MISCONFIGURATIONS, _SECRETS = "", "misconfigurations", "secrets"

_Part = tuple[Result, Scanned]


def recognises(document: Document) -> bool:
    if document.rows is not None:
        first = document.first_record
        return "Target" in first and bool(first & {"Vulnerabilities", "Misconfigurations", "Class"})
    keys = document.keys
    if "ClusterName" in keys:
        return keys <= _CLUSTER_KEYS
    return "SchemaVersion" in keys and bool(keys & {"ArtifactName", "ArtifactType", "Results"})


def read(document: Document) -> Reading:
    if "ClusterName" in document.keys:
        return _read_cluster(document.parse(Cluster))
    if document.rows is None:
        artifact = document.parse(Artifact)
    else:
        artifact = Artifact(results=document.parse(list[Result]))
    scanned = _scanned(artifact)
    parts = [(result, scanned) for result in artifact.results or ()]
    branch = (artifact.metadata and artifact.metadata.branch) or ""
    scans = _scans(parts, scanned, parse_timestamp(artifact.created_at))
    return replace(_read(parts), scans=[replace(scan, branch=branch) for scan in scans])


def _scanned(artifact: Artifact) -> Scanned:
    name, metadata = artifact.artifact_name, artifact.metadata or Metadata()
    if artifact.artifact_type == "container_image":
        image: str | None = image_name(name, metadata.repo_tags or ())
    else:
        image = next(filter(None, map(system_of, artifact.results or ())), None)
    if image:
        return Scanned(subject=image, image=image)
    if artifact.artifact_type in ("cyclonedx", "spdx"):
        return Scanned(subject=SBOM)
    if artifact.artifact_type == "repository" and name.startswith(_REMOTE):
        return Scanned(origin=name)
    return Scanned(origin=metadata.repo_url or "", folder=name)


def _read_cluster(cluster: Cluster) -> Reading:
    lists = (
        cluster.resources,
        cluster.findings,
        cluster.vulnerabilities,
        cluster.misconfigurations,
    )
    resources = [resource for listed in lists for resource in listed or ()]
    scanned = Scanned(subject=f"cluster {cluster.cluster_name}".strip())
    parts = [part for resource in resources for part in _parts_of(resource, scanned)]
    failed = [f"{one.kind}/{one.name} ({one.error})" for one in resources if one.error]
    notes = note("resource", "that Trivy could not scan", failed)
    if failed and not parts:
        raise InputError(f"nothing was scanned, with {notes[0]}; run the scanner again")
    reading = _read(parts)
    scans = [
        replace(scan, is_partial=bool(failed), has_failed=bool(failed))
        for scan in _scans(parts, scanned, None)
    ]
    return replace(reading, notes=[*notes, *reading.notes], scans=scans)


def _parts_of(resource: Resource, cluster: Scanned) -> Iterator[_Part]:
    """The results of each of its images begin with that image's operating system."""
    name = "/".join(filter(None, (resource.namespace, resource.kind, resource.name)))
    image = name
    for result in resource.results or ():
        image = system_of(result) or image
        yield result, replace(cluster, image=image, resource=name or "unnamed")


def _read(parts: Sequence[_Part]) -> Reading:
    observations: list[Observation] = []
    set_aside = Counter[str]()
    for result, scanned in parts:
        listed = result.vulnerabilities or ()
        found = [one for one in listed if one.status != "not_affected"]
        observations += observe_vulnerabilities(found, result, scanned)
        set_aside["not affected"] += len(listed) - len(found)
        for check in result.misconfigurations or ():
            if reason := _NOT_OPEN.get(check.status or ""):
                set_aside[reason] += 1
            else:
                within = _within(scanned, _MISCONFIGURATIONS)
                observations.append(observe_misconfiguration(check, result, within))
        for secret in result.secrets or ():
            observations.append(observe_secret(secret, result, _within(scanned, _SECRETS)))
        set_aside["suppressed"] += len(result.experimental_modified_findings or ())
    notes = set_aside_notes("result", set_aside)
    notes += note("licence", "not read", sum(len(result.licenses or ()) for result, _ in parts))
    return Reading(len(observations) + set_aside.total(), observations, notes)


def _scans(parts: Sequence[_Part], scanned: Scanned, at: datetime | None) -> Iterator[Scan]:
    """A scan for each scanner that shows in the report. The secret scanner lists no clean file."""
    results = defaultdict(list)
    for result, _ in parts:
        for category in _categories(result):
            results[category].append(result)
    for category, own in results.items():
        places = [manifest_of(result, scanned) for result in own]
        first = places[0] or Place(path="", root=scanned.folder)
        is_one_file = first.path == posixpath.normpath(scanned.folder)
        lists_files = (is_one_file or category != _SECRETS) and not scanned.subject and all(places)
        yield Scan(
            tool=TOOL,
            subject=_within(scanned, category).subject,
            origin=scanned.origin,
            at=at,
            is_partial=scanned.subject == SBOM,
            root=first.root,
            files={place.path for place in places if place} if lists_files else None,
            packages=_packages(own) if category == _PACKAGES else None,
        )


def _packages(results: Sequence[Result]) -> list[Package] | None:
    if not all(result.packages for result in results):
        return None
    return [
        package_of(ecosystem_named(result.type), one.name, one.whole_version)
        for result in results
        for one in result.packages or ()
    ]


def _categories(result: Result) -> Iterator[str]:
    is_legacy = not (result.kind or result.misconfigurations or result.secrets)
    if result.kind in ("os-pkgs", "lang-pkgs") or result.vulnerabilities or is_legacy:
        yield _PACKAGES
    if result.kind == "config" or result.misconfigurations:
        yield _MISCONFIGURATIONS
    if result.kind == "secret" or result.secrets:
        yield _SECRETS


def _within(scanned: Scanned, category: str) -> Scanned:
    return replace(scanned, subject=f"{scanned.subject} {category}".strip())
