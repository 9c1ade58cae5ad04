"""The rows of the nine queries as typed records, and their severities, CVEs and CWEs."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from cypherfix_core.errors import CypherFixError
from cypherfix_core.host_checks import cves_in
from cypherfix_core.records.findings import Finding, Package, Severity, Signal
from cypherfix_core.reports.vocabulary.ratings import cvss_of, severity_named, severity_of_cvss

NOISE = "marked as noise in RedAmon"

# Any property may be absent. Depending on the scanner, the same one holds a text or a list.
Texts = tuple[str, ...] | str


class AttachedNode(Struct, frozen=True, gc=False):
    """A node that a finding is attached to."""

    labels: tuple[str, ...] = ()
    name: str = ""
    version: str = ""
    address: str = ""
    ip_address: str = ""
    port: int | None = None
    url: str = ""
    baseurl: str = ""
    path: str = ""
    method: str = ""
    is_injectable: bool = False


class Cve(Struct, frozen=True):
    id: str = ""
    severity: str = ""
    description: str = ""
    cvss: float | None = None
    epss: float | None = None
    kev: bool = False
    cwes: tuple[str, ...] = ()
    capecs: tuple[str, ...] = ()


class Dependency(Struct, frozen=True):
    """A `Package` node, with the repositories, sites and SBOMs that depend on it."""

    purl: str = ""
    ecosystem: str = ""
    name: str = ""
    version: str = ""
    source_path: str = ""
    users: tuple[AttachedNode, ...] = ()


class Triaged(Struct, frozen=True, gc=False):
    """What later releases of RedAmon record of a finding's fate."""

    triage_status: str = ""
    triage_source: str = ""
    stale_since: str = ""
    validation_status: str = ""
    validated_at: str = ""

    @property
    def why_closed(self) -> str:
        # A model's word hides no finding, there as here.
        if self.triage_status == "likely_noise" and self.triage_source != "ai":
            return NOISE
        if self.stale_since:
            return "no longer reported by its scanner"
        is_dead = self.validation_status == "unvalidated" and self.validated_at
        return "a credential that no longer works" if is_dead else ""


class Vulnerability(Triaged, frozen=True, gc=False):
    """A row of vulnerabilities, security_checks or exploits. Each scanner has its own names."""

    id: str = ""
    source: str = "redamon"
    name: str = ""
    title: str = ""
    description: str = ""
    severity: str = ""
    solution: str = ""
    solution_type: str = ""
    recommendation: str = ""
    template_id: str = ""
    matcher_name: str = ""
    oid: str = ""
    type: str = ""
    vulnerability_type: str = ""
    missing_header: str = ""
    category: str = ""
    tags: Texts = ()
    evidence: Texts = ""
    output: str = ""
    state: str = ""
    cve_ids: Texts = ()
    cves: Texts = ()
    cve_id: Texts = ()
    aliases: Texts = ()
    cwe_ids: Texts = ()
    cvss: float | None = None
    qod: int = 0
    cisa_kev: bool = False
    remediated: bool = False
    is_dast_finding: bool = False
    fuzzing_parameter: str = ""
    matched_at: str = ""
    endpoint: str = ""
    url: str = ""
    target_hostname: str = ""
    hostname: str = ""
    host: str = ""
    target_ip: str = ""
    matched_ip: str = ""
    ip_address: str = ""
    port: int | None = None
    places: tuple[AttachedNode, ...] = ()
    linked_cves: tuple[Cve, ...] = ()
    confirmed_by: tuple[str, ...] = ()
    advisory_id: str = ""
    fixed_version: str = ""
    package_version: str = ""
    cvss_metrics: Texts = ""
    packages: tuple[Dependency, ...] = ()


class Technology(Struct, frozen=True):
    name: str = "Unknown software"
    version: str = ""
    linked_cves: tuple[Cve, ...] = ()
    places: tuple[AttachedNode, ...] = ()


class File(Struct, frozen=True):
    repository: str = ""
    path: str = ""


class Secret(Triaged, frozen=True):
    """Or a `JsReconFinding`, which has the last two fields."""

    labels: tuple[str, ...] = ()
    secret_type: str = "Secret"
    severity: str = ""
    verified: bool = False
    repository: str = ""
    path: str = ""
    line: int = 0
    matches: int = 0
    source_url: str = ""
    base_url: str = ""
    files: tuple[File, ...] = ()
    finding_type: str = ""
    package_name: str = ""


class Host(Struct, frozen=True):
    name: str = ""
    address: str = ""
    resolves_to: tuple[str, ...] = ()
    urls: tuple[str, ...] = ()


class ChainFinding(Struct, frozen=True):
    finding_type: str
    finding_id: str = ""
    chain_id: str = ""
    attack_type: str = ""
    severity: str = ""
    title: str = ""
    description: str = ""
    evidence: Texts = ""
    cve_ids: Texts = ()
    target_ip: str = ""
    port: int | None = None
    tools: tuple[str, ...] = ()
    places: tuple[AttachedNode, ...] = ()
    linked_cves: tuple[Cve, ...] = ()


class AttackChain(Struct, frozen=True):
    chain_id: str = ""
    title: str = ""
    objective: str = ""
    attack_path_type: str = ""
    final_outcome: str = ""


class Certificate(Struct, frozen=True):
    subject_cn: str = ""
    issuer: Texts = ""
    not_after: str = ""
    is_valid: bool = True
    places: tuple[AttachedNode, ...] = ()


class QueryResults(Struct, frozen=True):
    vulnerabilities: list[Vulnerability]
    cve_chains: list[Technology]
    secrets: list[Secret]
    exploits: list[Vulnerability]
    assets: list[Host]
    chain_findings: list[ChainFinding]
    attack_chains: list[AttackChain]
    certificates: list[Certificate]
    security_checks: list[Vulnerability]


def parse(rows: Mapping[str, list[dict[str, Any]]], scope: str) -> QueryResults:
    try:
        return msgspec.convert(rows, QueryResults, strict=False)
    except msgspec.ValidationError as error:
        raise CypherFixError(f"{scope}: the graph is not as RedAmon writes it: {error}") from error


def joined(texts: Texts) -> str:
    return texts if isinstance(texts, str) else ", ".join(texts)


def rated(finding: Finding, severity: str, cves: Sequence[Cve] = ()) -> Finding:
    """Gives a finding its severity, and what the graph knows of its CVEs."""
    cvss = cvss_of(finding.cvss)
    if cves:
        cvss = max(filter(None, (cvss, *(cvss_of(cve.cvss) for cve in cves))), default=None)
        finding = _with_facts(finding, cves)
    level = severity_named(severity) or severity_of_cvss(cvss)
    return replace(
        finding, severity=level or Severity.MEDIUM, severity_assumed=level is None, cvss=cvss
    )


def _with_facts(finding: Finding, cves: Sequence[Cve]) -> Finding:
    return replace(
        finding,
        epss=max((cve.epss for cve in cves if cve.epss is not None), default=None),
        cwes=tuple(sorted({*finding.cwes, *(cwe for cve in cves for cwe in cve.cwes)})),
        capecs=tuple(sorted({capec for cve in cves for capec in cve.capecs})),
        signals=finding.signals + (Signal.CISA_KEV,) * any(cve.kev for cve in cves),
    )


@lru_cache(4096)
def cve_names(*properties: Texts) -> tuple[str, ...]:
    return cves_in(" ".join(map(joined, properties)))


@lru_cache(4096)
def cwe_names(texts: Texts) -> tuple[str, ...]:
    return tuple(sorted({f"CWE-{number}" for number in re.findall(r"\d+", joined(texts))}))


def software(name: str, version: str) -> Package:
    """nmap writes the version into the name, after a slash."""
    product, _, suffix = name.rpartition("/")
    if product and (suffix == version or (not version and suffix[:1].isdigit())):
        return Package("", product, suffix)
    return Package("", name, version)
