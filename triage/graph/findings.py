"""Turns the rows of the nine queries into findings."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from cypherfix_core.records.findings import Finding
from cypherfix_core.records.repositories import Repository
from triage.graph.chains import confirmed, from_chain, joining
from triage.graph.hosts import Hosts
from triage.graph.queries import gc_paused
from triage.graph.rows import AttackChain, QueryResults, parse
from triage.graph.secrets import from_secrets
from triage.graph.vulnerabilities import from_certificate, from_technology, from_vulnerability


@gc_paused()
def read_graph(
    rows: Mapping[str, list[dict[str, Any]]],
    *,
    scope: str,
    repositories: Sequence[Repository],
    named: Repository | None,
) -> list[Finding]:
    """A finding that names a repository is tied to it or to none; any other is tied to `named`."""
    graph = parse(rows, scope)
    hosts = Hosts(graph.assets)
    findings = list(_on_hosts(graph, hosts, scope))
    if named:
        findings = [replace(finding, repository=named.name) for finding in findings]
    known = (*repositories, named) if named else repositories
    findings += from_secrets(graph.secrets, hosts, scope, known, named)
    return _merged(findings)


def _on_hosts(graph: QueryResults, hosts: Hosts, scope: str) -> Iterator[Finding]:
    chains = {chain.chain_id: chain for chain in graph.attack_chains}
    proofs: defaultdict[str, list[Finding]] = defaultdict(list)
    for result in graph.chain_findings:
        chain = chains.get(result.chain_id, AttackChain())
        proofs[result.finding_id].append(from_chain(result, chain, hosts, scope))
    placed: dict[str, Finding] = {}
    for row in (*graph.vulnerabilities, *graph.security_checks):
        finding = from_vulnerability(row, hosts, scope)
        its_proofs = [proof for name in row.confirmed_by for proof in proofs.get(name, ())]
        for proof in its_proofs:
            placed.setdefault(proof.id, joining(proof, finding))
        yield confirmed(finding, its_proofs)
    for same_id in proofs.values():
        yield from (placed.get(proof.id, proof) for proof in same_id)
    for row in graph.exploits:
        yield from_vulnerability(row, hosts, scope, exploited=True)
    for technology in graph.cve_chains:
        yield from from_technology(technology, hosts, scope)
    yield from filter(None, (from_certificate(each, hosts, scope) for each in graph.certificates))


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
