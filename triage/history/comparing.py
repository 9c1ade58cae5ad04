"""Pairs a branch's findings with the backlog's. One that has no counterpart is new."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable
from functools import cache

from cypherfix_core.records.findings import Finding, Kind
from cypherfix_core.records.repositories import Tree
from cypherfix_core.reports.tying.sources import Sources
from triage.history.base_branch import CompactFile, quote_of
from triage.history.secrets import is_same_value


def counterparts(
    found: Iterable[Finding], earlier: Iterable[Finding], tree: Tree
) -> dict[str, Finding]:
    """By the found one's id. An earlier finding stands for one only, so a second copy is new."""
    unpaired, left = (
        {one.id: one for one in sorted(side, key=_place)} for side in (found, earlier)
    )
    pairs: dict[str, Finding] = {}
    sources = Sources(tree)
    code = cache(lambda path: CompactFile(sources.lines(path)))

    def pair_by(key: Callable[[Finding], Hashable], candidates: Iterable[Finding]) -> None:
        alike: dict[Hashable, deque[Finding]] = defaultdict(deque)
        for one in candidates:
            alike[key(one)].append(one)
        for one in list(unpaired.values()):
            its = alike[key(one)]
            if old := next((old for old in its if is_same_value(old, one) is not False), None):
                its.remove(old)
                pairs[one.id] = left.pop(old.id)
                del unpaired[one.id]

    def has_left_its_file(old: Finding) -> bool:
        """A scan of the changed files alone lacks a finding that is still in its place."""
        if not old.location or old.location.path not in sources.paths:
            return bool(old.location)
        quote = quote_of(old)
        return quote is not None and not code(old.location.path).lines_of(quote.own)

    # Ids number a file's identical lines from the top, so the lines around them go first.
    pair_by(lambda one: (_flaw(one), _place(one)[0], quote_of(one)), left.values())
    pair_by(lambda one: one.id, left.values())
    pair_by(lambda one: (_flaw(one), _place(one)[0]), left.values())
    moved = set(map(_flaw, unpaired.values()))
    gone = [one for one in left.values() if _flaw(one) in moved and has_left_its_file(one)]
    pair_by(lambda one: (_flaw(one), quote_of(one)), gone)
    pair_by(_flaw, (one for one in gone if one.id in left))
    return pairs


def _flaw(finding: Finding) -> Hashable:
    """What it is, wherever it is and however its code is laid out."""
    if finding.package:
        return finding.scope, finding.rule, finding.package.name
    if not finding.location:
        return finding.id
    quote = quote_of(finding)
    # Masked, two secrets may look the same, and only a hash of the value shows that one moved.
    if finding.kind is Kind.SECRET and not (quote or finding.secret_digest):
        return finding.id
    return finding.scope, finding.rule, "".join(quote.own) if quote else finding.title


def _place(finding: Finding) -> tuple[str, int, str]:
    place = finding.location
    return (place.path, place.line, finding.id) if place else ("", 0, finding.id)
