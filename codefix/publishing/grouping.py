"""Decides which changes must share a branch, so that branches merge in any order."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from msgspec import Struct

from cypherfix_core.records.campaigns import Staged

WHOLE_FILE = 0, 2**31


class HunkSpan(Struct, frozen=True, order=True):
    """The base's lines that a hunk replaces, as the gaps around them: gap 0 is above line 1.

    Git cannot merge two hunks that share a gap, which is why neighbouring lines conflict.
    """

    path: str
    first_gap: int
    last_gap: int


class ChangeExtent(Struct, frozen=True):
    remediation_id: str
    spans: tuple[HunkSpan, ...]
    branch: str | None  # the one that it was published on, if that still exists


def related(staged: Mapping[str, Staged], wanted: Collection[str]) -> dict[str, Staged]:
    """The wanted changes, and all that a file, manifests or a branch tie to them, however far."""
    ties = {
        key: {*one.change.paths, (one.branch or key,), (one.change.manifests or key,)}
        for key, one in staged.items()
    }
    tied_by = defaultdict(list)
    for key, its in ties.items():
        for tie in its:
            tied_by[tie].append(key)
    found, left = {}, [key for key in wanted if key in staged]
    while left:
        key = left.pop()
        found[key] = staged[key]
        left += [other for tie in ties[key] for other in tied_by.pop(tie, ())]
    return found


def mergeable(published: Collection[Staged]) -> set[str]:
    """Their branches, bar that of an upgrade which stands alone and shares a file with another."""
    branches_at = defaultdict(set)
    for one in published:
        for path in one.change.paths:
            branches_at[path].add(one.branch)
    return {
        one.branch
        for one in published
        if one.branch
        and not (one.change.stands_alone and any(len(branches_at[p]) > 1 for p in one.change.paths))
    }


def conflict_groups(extents: Sequence[ChangeExtent]) -> list[list[ChangeExtent]]:
    """Groups what conflicts, directly or through others, or is on one branch. Order is kept."""
    leaders = list(range(len(extents)))

    def leader(member: int) -> int:
        while leaders[member] != member:
            leaders[member] = leaders[leaders[member]]
            member = leaders[member]
        return member

    def join(one: int, other: int) -> None:
        leaders[leader(one)] = leader(other)

    first_on_branch: dict[str, int] = {}
    for member, extent in enumerate(extents):
        if extent.branch:
            join(member, first_on_branch.setdefault(extent.branch, member))

    path, reach, reacher = None, 0, 0
    for span, member in sorted((s, n) for n, one in enumerate(extents) for s in one.spans):
        if span.path == path and span.first_gap <= reach:
            join(member, reacher)
            reach = max(reach, span.last_gap)
        else:
            path, reach, reacher = span.path, span.last_gap, member

    groups = defaultdict(list)
    for member, extent in enumerate(extents):
        groups[leader(member)].append(extent)
    return list(groups.values())
