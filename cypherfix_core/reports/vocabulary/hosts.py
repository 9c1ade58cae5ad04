"""What the readers of web and network scanners share."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from cypherfix_core.addresses import Address, endpoint_asset, host_asset, is_public
from cypherfix_core.host_checks import INFORMATIONAL, HostIssue
from cypherfix_core.records.findings import Asset, Kind, Severity, Signal
from cypherfix_core.reports.interface import Observation


def asset_of(problem: HostIssue, address: Address, ip: str = "", method: str = "") -> Asset:
    if problem.kind is Kind.ENDPOINT:
        return endpoint_asset(address, method, ip)
    return host_asset(address, ip)


def signals_of(problem: HostIssue, asset: Asset) -> tuple[Signal, ...]:
    is_reachable = problem.weakness != INFORMATIONAL and is_public(asset.ip or "")
    return problem.signals + (Signal.CHAIN_REACHABILITY,) * is_reachable


def merged(observations: Iterable[Observation]) -> list[Observation]:
    """Each payload that works is a result, and their number varies. Here they become one."""
    alike = defaultdict(list)
    for each in observations:
        alike[each.subject, each.rule, each.title, each.detail, each.advisories].append(each)
    return [copies[0] if len(copies) == 1 else _as_one(copies) for copies in alike.values()]


def _as_one(copies: list[Observation]) -> Observation:
    lines = dict.fromkeys(line for copy in copies for line in copy.evidence.split("\n"))
    worst = max(copies, key=lambda copy: (copy.severity or Severity.MEDIUM).rank)
    return replace(worst, evidence="\n".join(lines))


def paragraphs(*texts: str | None) -> str:
    return "\n\n".join(dict.fromkeys(filter(None, (text and text.strip() for text in texts))))
