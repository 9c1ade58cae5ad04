"""Findings from certificates that clients would refuse."""

import re
from datetime import UTC, datetime

from cypherfix_core.records.findings import Finding, Kind, Severity, Signal, fingerprint
from triage.graph.hosts import Hosts
from triage.graph.rows import Certificate, joined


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
