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

_IN_PART = "with other findings too"


class Choice(Selection, frozen=True):
    # By remediation that was left out for them, the findings that the filter does not name.
    unnamed: dict[str, list[Finding]]


def choose(
    context: Context, wanted: Filter, named: Sequence[Tracked] | None, *, undo: bool = False
) -> Choice:
    """Those `named` by id that match, or else what the filter alone takes.

    A filter alone takes none that has a finding of another rule, path or scanner, as dismissing
    that remediation would hide the finding too.
    """
    if wanted.is_empty:
        if not named:
            raise InputError("say what to dismiss, by ids or by a filter")
        return Choice(list(named), Counter(), {})
    if undo:
        wanted = replace(wanted, statuses=wanted.statuses or (Status.DISMISSED,))
    selection = select(context, wanted, named, closed=undo)
    if named:
        return Choice(selection.chosen, selection.left_out, {})
    if undo:
        own = [one for one in selection.chosen if not one.is_set_aside]
        taken = Counter({"set aside by standing rules": len(selection.chosen) - len(own)})
        return Choice(own, selection.left_out + taken, {})
    ids = [key for one in selection.chosen for key in one.remediation.finding_ids]
    others = {one.id: one for one in context.store.findings.get(ids) if not _is_named(one, wanted)}
    unnamed = {
        one.remediation.id: its
        for one in selection.chosen
        if (its := [others[key] for key in one.remediation.finding_ids if key in others])
    }
    whole = [one for one in selection.chosen if one.remediation.id not in unnamed]
    return Choice(whole, selection.left_out + Counter({_IN_PART: len(unnamed)}), unnamed)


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
