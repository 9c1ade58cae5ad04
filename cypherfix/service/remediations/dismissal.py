"""Dismisses many remediations at once, or opens them again."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime

from msgspec.structs import replace

from cypherfix.service.context import Context
from cypherfix.service.remediations import review
from cypherfix.service.remediations.selection import Selection, select
from cypherfix_core.errors import InputError
from cypherfix_core.patterns import fits, folded
from cypherfix_core.records.campaigns import Status, Tracked
from cypherfix_core.records.filters import Filter
from cypherfix_core.records.findings import Finding

_IN_PART = "with other findings too (dismiss those by id)"


def choose(
    context: Context, wanted: Filter, named: Sequence[Tracked] | None, *, undo: bool = False
) -> Selection:
    """Those `named` by id that match, or else what the filter alone takes.

    A filter alone takes none that has a finding of another rule, path or scanner, as dismissing
    that remediation would hide the finding too.
    """
    if wanted.is_empty:
        if not named:
            raise InputError("say what to dismiss, by ids or by a filter")
        return Selection(list(named), Counter())
    if undo:
        wanted = replace(wanted, statuses=wanted.statuses or (Status.DISMISSED,))
    selection = select(context, wanted, named, closed=undo)
    if named:
        return selection
    if undo:
        own = [one for one in selection.chosen if not one.is_set_aside]
        taken = Counter({"set aside by standing rules": len(selection.chosen) - len(own)})
        return Selection(own, selection.left_out + taken)
    ids = [key for one in selection.chosen for key in one.remediation.finding_ids]
    others = {one.id for one in context.store.findings.get(ids) if not _is_named(one, wanted)}
    whole = [one for one in selection.chosen if others.isdisjoint(one.remediation.finding_ids)]
    in_part = Counter({_IN_PART: len(selection.chosen) - len(whole)})
    return Selection(whole, selection.left_out + in_part)


def dismiss(
    context: Context,
    chosen: Sequence[Tracked],
    reason: str,
    until: datetime | None,
    *,
    undo: bool = False,
) -> list[Tracked]:
    """All of them, or none. Returns them as they then are."""
    stored, ids = context.store.remediations, [one.remediation.id for one in chosen]
    with context.store.transaction():
        for tracked in stored.get(ids):
            if not undo:
                review.set_status(context, tracked, Status.DISMISSED, reason, until)
            elif tracked.status.is_closed:
                review.set_status(context, tracked, tracked.open_status, reason)
    return stored.get(ids)


def _is_named(finding: Finding, wanted: Filter) -> bool:
    is_its_scanner = not wanted.scanners or folded(finding.tool) in wanted.scanners
    return is_its_scanner and fits(finding, wanted.rules, wanted.paths)
