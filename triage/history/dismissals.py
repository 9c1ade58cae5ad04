"""Finds the dismissed remediations that now hold a problem which nobody has judged."""

from collections import Counter
from collections.abc import Sequence

from cypherfix_core.records.campaigns import Status
from cypherfix_core.records.findings import Finding, Kind
from triage.history.findings import FindingHistory
from triage.history.lineage import Lineage

GREW = "its dismissal has ended: it has a new finding"


def grown(lineage: Lineage, history: FindingHistory) -> set[str]:
    """Ids of remediations. Secrets are judged by their values instead."""
    renamed, found = history.renamed, set()
    known = history.stored.keys() | renamed.values()
    for key, remediation in lineage.after.items():
        tracked = lineage.predecessor(key)
        if tracked and tracked.status is Status.DISMISSED:
            ids = {renamed.get(one, one) for one in tracked.remediation.finding_ids}
            held = [history.findings[one] for one in ids if one in history.findings]
            now = [history.findings[one] for one in remediation.finding_ids]
            arrived = [one for one in now if one.id not in known and one.kind is not Kind.SECRET]
            if _is_news(arrived, held, now):
                found.add(key)
    return found


def _is_news(arrived: Sequence[Finding], held: Sequence[Finding], now: Sequence[Finding]) -> bool:
    """Another advisory is, and a further result of one check. Another scanner's word is not."""
    advisories = {name for one in held for name in one.advisories}
    before, after = (Counter((one.scope, one.rule) for one in side) for side in (held, now))
    return any(
        (one.package and one.advisories and advisories.isdisjoint(one.advisories))
        or 0 < before[one.scope, one.rule] < after[one.scope, one.rule]
        for one in arrived
    )
