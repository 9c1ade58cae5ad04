"""Tells when a closed remediation may have come to stand for another secret. In doubt, it has.

Masked, two secrets can look the same, and one then takes the other's place and id.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Set

from cypherfix_core.records.findings import Finding, Kind
from triage.history.lineage import Lineage
from triage.history.timeline import Timeline

REPLACED = "its dismissal has ended: this may be another secret than the one that was dismissed"


def replaced_secrets(lineage: Lineage, timeline: Timeline, findings: Iterable[Finding]) -> set[str]:
    """Ids of remediations. `findings` are the open ones, as they are now stored."""
    now, renamed = _on_lines(findings), timeline.renamed
    same = _same_as_before(timeline.stored, _on_lines(timeline.open_before()), now)
    same.update(renamed.values())
    replaced = set()
    for key, remediation in lineage.after.items():
        tracked = lineage.forebear(key)
        if not (tracked and tracked.status.is_closed):
            continue
        if secrets := [now[one] for one in remediation.finding_ids if one in now]:
            ids = {renamed.get(one, one) for one in tracked.remediation.finding_ids}
            held = [timeline.findings[one] for one in ids if one in timeline.findings]
            if not _continues(secrets, held, ids & same):
                replaced.add(key)
    return replaced


def _continues(secrets: list[Finding], held: list[Finding], kept: Set[str]) -> bool:
    """Another rule may join in on a secret. A rule's new result is a new secret."""
    rules = {(one.tool, one.rule) for one in held}
    arrived = [one for one in secrets if one.id not in kept]
    return len(arrived) < len(secrets) and rules.isdisjoint((f.tool, f.rule) for f in arrived)


def _same_as_before(
    stored: Mapping[str, Finding], before: Mapping[str, Finding], now: Mapping[str, Finding]
) -> set[str]:
    """By its value's mark; else as the only one of its look, or by the lines around it."""
    counts = [
        Counter(key for one in side.values() for key in (_look(one), _setting(one)))
        for side in (before, now)
    ]

    def is_same(old: Finding, new: Finding) -> bool:
        if _mark(old) and _mark(new):
            return _mark(old) == _mark(new)
        if old.id not in before:
            return False
        if all(count[_look(new)] == 1 for count in counts):
            return True
        setting = _setting(new)
        return _setting(old) == setting and counts[0][setting] == counts[1][setting]

    return {key for key, one in now.items() if key in stored and is_same(stored[key], one)}


def _on_lines(findings: Iterable[Finding]) -> dict[str, Finding]:
    return {f.id: f for f in findings if f.kind is Kind.SECRET and f.location and f.location.line}


def _mark(finding: Finding) -> str:
    return "" if finding.secret_mark.startswith("#") else finding.secret_mark


def _look(finding: Finding) -> Hashable:
    place = finding.location
    return finding.scope, finding.rule, place and (place.path, place.code)


def _setting(finding: Finding) -> Hashable:
    """Evidence numbers its lines, and the numbers move."""
    return _look(finding), *(line.partition(" ")[2] for line in finding.evidence.split("\n"))
