"""Recognises masked findings from one scan to the next.

Masked, two secrets can look the same, and one then takes the other's place and id. So a closed
remediation that may now hold another secret is reopened.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence, Set

from cypherfix_core.masking import MASK, hidden_in
from cypherfix_core.records.findings import Finding, Kind
from triage.history.findings import FindingHistory
from triage.history.lineage import Lineage

REPLACED = "its dismissal has ended: this may be another secret than the one that was dismissed"


def replaced_secrets(
    lineage: Lineage, history: FindingHistory, findings: Iterable[Finding]
) -> set[str]:
    """Ids of remediations. `findings` are the open ones, as they are now stored."""
    now, renamed = _secrets(findings), history.renamed
    same = _same_as_before(history.stored, _secrets(history.open_before()), now)
    same.update(renamed.values())
    replaced = set()
    for key, remediation in lineage.after.items():
        tracked = lineage.predecessor(key)
        if not (tracked and tracked.status.is_closed):
            continue
        if secrets := [now[one] for one in remediation.finding_ids if one in now]:
            ids = {renamed.get(one, one) for one in tracked.remediation.finding_ids}
            held = [history.findings[one] for one in ids if one in history.findings]
            if not _is_same_secret(secrets, held, ids & same):
                replaced.add(key)
    return replaced


def is_same_value(old: Finding, new: Finding) -> bool | None:
    """None if nothing tells, as when they were hashed with different keys."""
    (old_method, _, old_hash), (method, _, hashed) = (
        one.secret_digest.partition(":") for one in (old, new)
    )
    if method and method == old_method:
        return hashed == old_hash
    return _mark(old) == _mark(new) if _mark(old) and _mark(new) else None


def is_quoted_alike(old: Finding, new: Finding) -> bool:
    """Whether the lines around them differ in nothing but what is masked."""
    was, now = _quoted(old), _quoted(new)
    return len(was) == len(now) and all(
        a == b or hidden_in(a, b) or hidden_in(b, a) for a, b in zip(was, now, strict=True)
    )


def _is_same_secret(secrets: list[Finding], held: list[Finding], kept: Set[str]) -> bool:
    """A new rule may report the same secret. A known rule's new result is a new secret."""
    rules = {(one.tool, one.rule) for one in held}
    arrived = [one for one in secrets if one.id not in kept]
    return len(arrived) < len(secrets) and rules.isdisjoint((f.tool, f.rule) for f in arrived)


def _same_as_before(
    stored: Mapping[str, Finding], before: Mapping[str, Finding], now: Mapping[str, Finding]
) -> set[str]:
    """The secrets that are unchanged: by hash, by a unique masked line, or by nearby lines."""
    counts = [
        Counter(key for one in side.values() for key in (_line(one), _context(one)))
        for side in (before, now)
    ]

    def is_same(old: Finding, new: Finding) -> bool:
        if (verdict := is_same_value(old, new)) is not None:
            return verdict
        if old.id not in before:
            return False
        if counts[0][_line(old)] == counts[1][_line(new)] == 1:
            return True
        return is_quoted_alike(old, new) and counts[0][_context(old)] == counts[1][_context(new)]

    return {key for key, one in now.items() if key in stored and is_same(stored[key], one)}


def _secrets(findings: Iterable[Finding]) -> dict[str, Finding]:
    secrets = (one for one in findings if one.kind is Kind.SECRET)
    return {f.id: f for f in secrets if f.secret_digest or (f.location and f.location.line)}


def _mark(finding: Finding) -> str:
    return "" if finding.secret_mark.startswith("#") else finding.secret_mark


def _line(finding: Finding) -> Hashable:
    place = finding.location
    return finding.scope, finding.rule, place and (place.path, place.code)


def _context(finding: Finding) -> Hashable:
    return _line(finding), *_quoted(finding)


def _quoted(finding: Finding) -> list[str]:
    """Evidence numbers its lines, and the numbers move."""
    return [line.partition(" ")[2] for line in finding.evidence.split("\n")]


def earlier_ids(reported: Sequence[Finding], stored: Mapping[str, Finding]) -> dict[str, str]:
    """Maps reported ids to stored ones. An id changes when its line is masked differently."""
    ids = {one.reported_id: one.id for one in stored.values() if one.reported_id}
    present = {ids.get(one.id, one.id) for one in reported}
    absent = defaultdict(list)
    for old in _in_order(f for f in stored.values() if f.id not in present and not f.reported_id):
        absent[_check_of(old)].append(old)
    for new in _in_order(f for f in reported if f.id not in stored) if absent else ():
        candidates = () if new.id in ids else absent.get(_check_of(new), ())
        if earlier := next((old for old in candidates if _is_remasked(old, new)), None):
            ids[new.id] = earlier.id
            absent[_check_of(new)].remove(earlier)
    return ids


def _is_remasked(old: Finding, new: Finding) -> bool:
    """More of its line is hidden; or less, if the whole line was withheld for an unseen secret."""
    was, now = _id_text(old), _id_text(new)
    if old.kind is not Kind.SECRET:
        return bool(hidden_in(now, was)) or (was == MASK != now and is_quoted_alike(old, new))
    if old.secret_digest:
        return False
    if (verdict := is_same_value(old, new)) is not None:
        return verdict and is_quoted_alike(old, new)
    return bool(hidden_in(now, was) or hidden_in(was, now)) and is_quoted_alike(old, new)


def _id_text(finding: Finding) -> str:
    """The text from which the finding's id was made."""
    number = f"{finding.location.line} " if finding.location else ""
    own = (line for line in finding.evidence.split("\n") if line.startswith(number))
    code = finding.location.code if finding.location else ""
    return code or next(own, "").removeprefix(number).strip() or finding.title


def _check_of(finding: Finding) -> Hashable:
    path = finding.location and finding.location.path
    return finding.scope, finding.rule, finding.repository, finding.assets, path


def _in_order(findings: Iterable[Finding]) -> list[Finding]:
    """A package's finding has no text in its id."""
    quoting = (one for one in findings if not one.package)
    return sorted(quoting, key=lambda one: (one.location.line if one.location else 0, one.id))
