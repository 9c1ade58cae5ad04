"""Findings from the secrets and sensitive files in the graph."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from cypherfix_core.addresses import parse_address
from cypherfix_core.records.findings import (
    Asset,
    Confidence,
    Finding,
    Kind,
    Location,
    Severity,
    Signal,
    fingerprint,
)
from cypherfix_core.weaknesses import Weakness
from triage.graph.hosts import Hosts
from triage.graph.rows import File, Secret, rated

_NOT_A_CREDENTIAL = re.compile(
    r"\b(ip(v[46])?|e-?mail|url|hostname|bucket|arn|(account|client) id|public key|publishable)\b",
    re.IGNORECASE,
)
_CREDENTIAL = re.compile(
    r"secret|passw|token|credential|auth|api.?key|private key|webhook|signed|sas\b"
    r"|database|connection|sql|mongo|redis|postgres|amqp|jdbc",
    re.IGNORECASE,
)


def from_secrets(
    rows: Iterable[Secret],
    hosts: Hosts,
    scope: str,
    by_slug: Mapping[str, str],
    named: str | None,
) -> Iterator[tuple[Finding, Secret]]:
    # A secret is identified by its order in the file, because line numbers change with edits.
    lines: defaultdict[tuple[str, ...], dict[int, int]] = defaultdict(dict)
    for row in sorted(rows, key=lambda row: row.line):
        linked = row.files[0] if row.files else File()
        slug, path = _slug(row.repository or linked.repository), row.path or linked.path
        url = row.source_url or row.base_url
        assets: tuple[Asset, ...] = (hosts.endpoint(url),) if url else ()
        if slug:
            assets = (Asset("repository", slug),)
        repository = by_slug.get(slug.lower()) if slug else named
        tool = "trufflehog" if "TrufflehogFinding" in row.labels else "redamon"
        identity = tool, row.secret_type, assets[0].name.lower() if assets else "", path
        position = lines[identity].setdefault(row.line, len(lines[identity]))
        is_live = row.verified or row.validation_status == "validated"
        is_credential = is_live or _is_credential(row.secret_type)
        finding = Finding(
            id=fingerprint("secret", *identity, position),
            kind=Kind.SECRET,
            tool=tool,
            scope=scope,
            rule=row.secret_type,
            title="Sensitive file" if "GithubSensitiveFile" in row.labels else row.secret_type,
            severity=Severity.MEDIUM,
            weakness=Weakness.HARDCODED_SECRET.value,
            repository=repository,
            location=Location(path, row.line, row.line) if path else None,
            evidence=_evidence(row, slug or url, is_live),
            assets=assets,
            confidence=Confidence.CONFIRMED if is_live else None,
            signals=(Signal.SECRET_EXPOSED,) * is_credential
            + hosts.reachability(() if slug else assets),
        )
        yield rated(finding, row.severity), row


def _slug(repository: str) -> str:
    """TruffleHog gives a clone URL. One on another forge keeps its host, and so matches no slug."""
    address = parse_address(repository)
    if address.origin:
        repository = address.path if address.host == "github.com" else address.host + address.path
    return repository.strip("/").removesuffix(".git")


def _is_credential(secret_type: str) -> bool:
    words = secret_type.replace("_", " ")
    return bool(_CREDENTIAL.search(words)) or not _NOT_A_CREDENTIAL.search(words)


def _evidence(row: Secret, where: str, is_live: bool) -> str:
    times = f" {row.matches} times" if row.matches > 1 else ""
    accepted = " The provider accepted it when it was tried." * is_live
    return f"Matched{times}{where and f' in {where}'}. The value is not shown.{accepted}"
