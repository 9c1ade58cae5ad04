"""Turns the rows of the nine queries into findings."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import attrgetter
from typing import Any

from msgspec.structs import replace

from cypherfix_core.records.findings import Finding
from cypherfix_core.records.repositories import Repository
from triage.graph.chains import confirmed, from_chain, joining
from triage.graph.hosts import Hosts
from triage.graph.packages import from_advisory
from triage.graph.queries import gc_paused
from triage.graph.rows import NOISE, AttackChain, QueryResults, Triaged, Vulnerability, parse
from triage.graph.scripts import from_script
from triage.graph.secrets import from_secrets
from triage.graph.vulnerabilities import from_certificate, from_technology, from_vulnerability

_Entry = tuple[Finding, Triaged]
_OPEN = Triaged()
_SCRIPT = "JsReconFinding"


@gc_paused()
def read_graph(
    rows: Mapping[str, list[dict[str, Any]]],
    *,
    scope: str,
    repositories: Sequence[Repository],
    named: Repository | None,
    closed: list[tuple[Finding, str]] | None = None,
) -> list[Finding]:
    """A finding that names a repository is tied to it or to none; any other is tied to `named`.

    Those that RedAmon has closed are added to `closed` instead, each with the reason.
    """
    graph = parse(rows, scope)
    hosts, name = Hosts(graph.assets), named.name if named else None
    known = (*repositories, named) if named else repositories
    by_slug = {each.slug.lower(): each.name for each in known if each.slug}
    entries = list(_on_hosts(graph, hosts, scope))
    if name:
        entries = [(replace(finding, repository=name), row) for finding, row in entries]
    for row in filter(attrgetter("packages"), graph.vulnerabilities):
        entries += ((one, row) for one in from_advisory(row, hosts, scope, by_slug, name))
    secrets = (row for row in graph.secrets if _SCRIPT not in row.labels)
    entries += from_secrets(secrets, hosts, scope, by_slug, name)
    return _merged(_still_open(entries, [] if closed is None else closed))


def _on_hosts(graph: QueryResults, hosts: Hosts, scope: str) -> Iterator[_Entry]:
    chains = {chain.chain_id: chain for chain in graph.attack_chains}
    proofs: defaultdict[str, list[Finding]] = defaultdict(list)
    for result in graph.chain_findings:
        chain = chains.get(result.chain_id, AttackChain())
        proofs[result.finding_id].append(from_chain(result, chain, hosts, scope))
    placed: dict[str, Finding] = {}
    for row in (*graph.vulnerabilities, *graph.security_checks):
        if row.packages:
            continue
        finding = from_vulnerability(row, hosts, scope)
        its_proofs = [proof for name in row.confirmed_by for proof in proofs.get(name, ())]
        for proof in its_proofs:
            placed.setdefault(proof.id, joining(proof, finding))
        yield confirmed(finding, its_proofs), row
    for same_id in proofs.values():
        yield from ((placed.get(proof.id, proof), _OPEN) for proof in same_id)
    for row in graph.exploits:
        yield from_vulnerability(row, hosts, scope, exploited=True), row
    for technology in graph.cve_chains:
        yield from ((finding, _OPEN) for finding in from_technology(technology, hosts, scope))
    for certificate in graph.certificates:
        if fault := from_certificate(certificate, hosts, scope):
            yield fault, _OPEN
    yield from ((from_script(s, hosts, scope), s) for s in graph.secrets if _SCRIPT in s.labels)


def _still_open(entries: Sequence[_Entry], closed: list[tuple[Finding, str]]) -> Iterator[Finding]:
    """The copy that a rescan makes of noise is noise. Secrets with one id may differ in value."""
    noise = {
        finding.id
        for finding, row in entries
        if isinstance(row, Vulnerability) and row.why_closed == NOISE
    }
    for finding, row in entries:
        is_copy = finding.id in noise and row.triage_status != "confirmed"
        if reason := NOISE if is_copy else row.why_closed:
            closed.append((finding, reason))
        else:
            yield finding


def _merged(findings: Iterable[Finding]) -> list[Finding]:
    """A rescan stores the same observation again under a new id. Here the copies become one."""
    by_id: defaultdict[str, list[Finding]] = defaultdict(list)
    for finding in findings:
        by_id[finding.id].append(finding)
    return [_as_one(by_id[name]) for name in sorted(by_id)]


def _as_one(copies: list[Finding]) -> Finding:
    if len(copies) == 1:
        (only,) = copies
        if len(only.signals) < 2 and len(only.assets) < 2:
            return only
        signals, assets = tuple(sorted(set(only.signals))), tuple(dict.fromkeys(only.assets))
        return replace(only, signals=signals, assets=assets)
    return replace(
        max(copies, key=lambda copy: (copy.severity.rank, copy.cvss or 0)),
        evidence="\n".join(dict.fromkeys(copy.evidence for copy in copies)),
        advisories=tuple(sorted({name for copy in copies for name in copy.advisories})),
        assets=tuple(dict.fromkeys(asset for copy in copies for asset in copy.assets)),
        signals=tuple(sorted({signal for copy in copies for signal in copy.signals})),
    )
