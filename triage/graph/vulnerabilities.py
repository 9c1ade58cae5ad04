"""Findings from what scanners saw on hosts: vulnerabilities, exploits, CVEs and certificates."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime

from cypherfix_core.addresses import parse_address
from cypherfix_core.host_checks import (
    INFORMATIONAL,
    HostCheck,
    header_advice,
    is_reliable,
    issue_of,
)
from cypherfix_core.records.findings import Asset, Finding, Kind, Severity, Signal, fingerprint
from cypherfix_core.reports.vocabulary.ratings import severity_named
from triage.graph.hosts import Hosts, host_of
from triage.graph.rows import (
    Certificate,
    Technology,
    Vulnerability,
    cve_names,
    cwe_names,
    joined,
    rated,
    software,
)


def from_technology(row: Technology, hosts: Hosts, scope: str) -> Iterator[Finding]:
    package, assets = software(row.name, row.version), hosts.at(row.places)
    signals = hosts.reachability(assets)
    for cve in row.linked_cves:
        finding = Finding(
            id=fingerprint("technology", package.name, package.version, cve.id),
            kind=Kind.TECHNOLOGY,
            tool="redamon",
            scope=scope,
            rule=cve.id,
            title=f"{cve.id} in {package.name} {package.version}".strip(),
            severity=Severity.MEDIUM,
            package=package,
            description=cve.description,
            evidence="" if package.version else "The version is unknown, so it may be unaffected.",
            advisories=cve_names(cve.id),
            assets=assets,
            signals=signals,
        )
        yield rated(finding, cve.severity, [cve])


def from_vulnerability(
    row: Vulnerability, hosts: Hosts, scope: str, *, exploited: bool = False
) -> Finding:
    title = row.name or row.title or row.template_id or row.type or row.vulnerability_type
    check = row.template_id or row.oid or row.type or row.vulnerability_type or title or row.id
    rule = ":".join(filter(None, (check, row.matcher_name, row.missing_header.lower())))
    # A name can mention a CVE that it is not about, so it counts only when that is all it is.
    own = [text for text in (row.name, row.template_id) if cve_names(text) == (text.upper(),)]
    linked = tuple(cve.id for cve in row.linked_cves)
    cves = cve_names(row.cve_ids, row.cves, row.cve_id, row.aliases, linked, *own)
    cwes = cwe_names(row.cwe_ids)
    technology = next((place for place in row.places if "Technology" in place.labels), None)
    tags = (row.tags,) if isinstance(row.tags, str) else row.tags
    problem = issue_of(
        HostCheck(
            source=row.source,
            rule=rule,
            tags=(row.category, row.vulnerability_type, row.solution_type, *tags),
            cwes=cwes,
            missing_header=row.missing_header,
            has_cves=bool(cves),
            has_technology=technology is not None,
            is_at_url=_is_at_url(row),
            is_info=severity_named(row.severity) is Severity.INFO and not row.confirmed_by,
            is_setting=row.source == "security_check",
            is_dast=row.is_dast_finding,
            is_injectable=any(place.is_injectable for place in row.places),
            is_exploited=exploited,
            is_reliable=is_reliable(row.qod),
        )
    )
    parameters = _parameters(row)
    assets = _endpoints(row, hosts) if problem.kind is Kind.ENDPOINT else _hosts(row, hosts)
    reachability = () if problem.weakness == INFORMATIONAL else hosts.reachability(assets)
    finding = Finding(
        id=fingerprint(row.source, rule, title, exploited, *_location_key(row), *parameters),
        kind=problem.kind,
        tool="redamon" if row.source == "security_check" else row.source.lower(),
        scope=scope,
        rule=rule,
        title=title or rule or "Unnamed vulnerability",
        severity=Severity.MEDIUM,
        weakness=problem.weakness,
        package=software(technology.name, technology.version) if technology else None,
        description=row.description,
        evidence=_evidence(row, ", ".join(parameters)),
        solution=row.solution or row.recommendation or header_advice(problem.missing_header),
        advisories=cves,
        cwes=cwes,
        cvss=row.cvss,
        assets=assets,
        signals=problem.signals + (Signal.CISA_KEV,) * row.cisa_kev + reachability,
    )
    return rated(finding, row.severity, row.linked_cves)


def _is_at_url(row: Vulnerability) -> bool:
    at_endpoint = any("Endpoint" in place.labels and place.baseurl for place in row.places)
    return at_endpoint or ("://" in (row.endpoint or row.matched_at) and not row.hostname)


def _endpoints(row: Vulnerability, hosts: Hosts) -> tuple[Asset, ...]:
    return hosts.endpoints(row.places) or (hosts.endpoint(row.endpoint or row.matched_at),)


def _hosts(row: Vulnerability, hosts: Hosts) -> tuple[Asset, ...]:
    name, ip = _own_host(row)
    if not name and not ip:
        return hosts.at(row.places)
    own = hosts.host(name, ip, row.port)
    others = (each for each in hosts.at(row.places) if each.name not in (own.name, own.ip))
    # The parent of a finding about a subdomain may be the whole domain.
    return own, *(each for each in others if not own.name.endswith(f".{each.name}"))


def _own_host(row: Vulnerability) -> tuple[str, str]:
    name = row.url or row.target_hostname or row.hostname or row.matched_at or row.host
    return name or row.endpoint, row.target_ip or row.matched_ip or row.ip_address


def _location_key(row: Vulnerability) -> tuple[object, ...]:
    """What tells two findings of one rule apart. RedAmon's ids and payloads change on a rescan."""
    name, ip = _own_host(row)
    parents = () if name or ip else sorted({(host_of(p), p.port or 0) for p in row.places})
    routes = sorted({(place.method, place.path) for place in row.places if place.path})
    where = parse_address(row.endpoint or name)
    return *where, "" if name else ip, row.port, *parents, *routes


def _parameters(row: Vulnerability) -> list[str]:
    names = {place.name for place in row.places if "Parameter" in place.labels}
    return sorted({*names, row.fuzzing_parameter} - {""})


def _evidence(row: Vulnerability, parameters: str) -> str:
    lines = (
        row.matched_at and f"Matched at {row.matched_at}",
        parameters and f"Parameter: {parameters}",
        row.state and f"State: {row.state}",
        joined(row.evidence),
        row.output,
        "GVM has since marked this as remediated." * row.remediated,
    )
    return "\n".join(filter(None, lines))


def from_certificate(row: Certificate, hosts: Hosts, scope: str) -> Finding | None:
    """None for a certificate with nothing against it."""
    issuer, expiry = joined(row.issuer), _moment(row.not_after)
    common_name = re.search(r"\bCN ?= ?([^,/]+)", issuer)
    signer = (common_name[1] if common_name else issuer).strip()
    expired = expiry is not None and expiry < datetime.now(UTC)
    self_signed = bool(signer) and signer.lower() == row.subject_cn.lower()
    if expired:
        fault, severity = "Expired certificate", Severity.HIGH
    elif self_signed:
        fault, severity = "Self-signed certificate", Severity.MEDIUM
    elif not row.is_valid:
        fault, severity = "Invalid certificate", Severity.MEDIUM
    elif row.not_after and expiry is None:
        fault, severity = "Certificate with an unreadable expiry date", Severity.INFO
    else:
        return None
    assets = hosts.at(row.places)
    signals = (Signal.CERT_EXPIRED,) * expired + (Signal.CERT_WEAK,) * self_signed
    return Finding(
        id=fingerprint("certificate", row.subject_cn),
        kind=Kind.CERTIFICATE,
        tool="redamon",
        scope=scope,
        rule="certificate",
        title=f"{fault} for {row.subject_cn or 'an unnamed host'}",
        severity=severity,
        description="A certificate that clients refuse stops them, or teaches them not to check.",
        evidence=f"Issuer: {issuer or 'unknown'}\nValid until: {row.not_after or 'unknown'}",
        assets=assets,
        signals=signals + hosts.reachability(assets),
    )


def _moment(text: str) -> datetime | None:
    try:
        moment = datetime.fromisoformat(text.removesuffix(" UTC"))
    except ValueError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
