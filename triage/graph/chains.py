"""Findings from what attack chains achieved."""

from msgspec.structs import replace

from cypherfix_core.host_checks import named_weakness
from cypherfix_core.prose import listed
from cypherfix_core.records.findings import Finding, Kind, Severity, Signal, fingerprint
from triage.graph.hosts import Hosts
from triage.graph.rows import AttackChain, ChainFinding, cve_names, joined, rated

_SIGNALS = {
    "exploit_success": (Signal.CHAIN_EXPLOIT_SUCCESS,),
    "access_gained": (Signal.CHAIN_ACCESS_GAINED,),
    "privilege_escalation": (Signal.CHAIN_ACCESS_GAINED,),
    "credential_found": (Signal.CHAIN_CREDENTIAL,),
}
_CREDENTIAL_ADVICE = "Change the credential wherever it is used, and close the way it was obtained."


def from_chain(row: ChainFinding, chain: AttackChain, hosts: Hosts, scope: str) -> Finding:
    title = row.title or row.finding_type.replace("_", " ").capitalize()
    cves = cve_names(row.cve_ids, tuple(cve.id for cve in row.linked_cves))
    # What a chain set out to exploit says nothing about what else it came across.
    aim = chain.attack_path_type if row.finding_type == "exploit_success" else ""
    weakness = named_weakness(row.attack_type, row.title, aim)
    # A CVE is a flaw in someone else's software, whichever endpoint it was reached through.
    endpoints = hosts.endpoints(row.places) if weakness and not cves else ()
    target = (hosts.host(row.target_ip, port=row.port),) if row.target_ip else ()
    assets = endpoints or target or hosts.at(row.places)
    path = _path(
        Chain=chain.title or chain.objective or row.chain_id,
        Tool=", ".join(row.tools),
        Target=listed(asset.name for asset in assets),
        Finding=title,
        Outcome=chain.final_outcome,
    )
    finding = Finding(
        id=fingerprint("chain", row.chain_id, row.finding_id or (row.finding_type, title)),
        kind=Kind.ENDPOINT if endpoints else Kind.HOST,
        tool="attack-chain",
        scope=scope,
        rule=row.finding_type,
        title=title,
        severity=Severity.MEDIUM,
        weakness=weakness if endpoints else f"{row.finding_type}:{fingerprint(title, row.port)}",
        description=row.description,
        evidence=joined(row.evidence),
        solution=_CREDENTIAL_ADVICE if row.finding_type == "credential_found" else "",
        advisories=cves,
        assets=assets,
        attack_path=path,
        signals=_SIGNALS.get(row.finding_type, ()) + hosts.reachability(assets),
    )
    return rated(finding, row.severity, row.linked_cves)


def _path(**steps: str) -> str:
    """One line that can be split again, as the web app does to draw it."""
    plain = {kind: " ".join(text.replace("->", "→").split()) for kind, text in steps.items()}
    return " -> ".join(f"{kind}: {text}" for kind, text in plain.items() if text)


def confirmed(finding: Finding, proofs: list[Finding]) -> Finding:
    """A finding with the signals of the chain findings that the graph says confirm it."""
    if not proofs:
        return finding
    signals = (signal for proof in proofs for signal in _SIGNALS.get(proof.rule, ()))
    return replace(finding, signals=(*finding.signals, *signals), attack_path=proofs[0].attack_path)


def joining(proof: Finding, finding: Finding) -> Finding:
    """A chain finding, placed where the finding that it confirms is, to share its remediation."""
    return replace(
        proof,
        kind=finding.kind,
        weakness=finding.weakness,
        package=finding.package,
        assets=finding.assets,
        advisories=finding.advisories or proof.advisories,
    )
