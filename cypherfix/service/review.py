"""The review queue: checked changes that wait for a person's word."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct

from codefix.options import FixOptions, Mode
from cypherfix.service.context import Context
from cypherfix_core.errors import InputError
from cypherfix_core.records.campaigns import Stage, Tracked
from cypherfix_core.records.changes import Change
from sandbox.interface import SandboxChoice


class Waiting(Struct, frozen=True):
    tracked: Tracked
    change: Change


def queue(context: Context) -> list[Waiting]:
    """The most urgent first."""
    changes = {
        key: staged.change
        for key, staged in context.store.changes.all().items()
        if staged.stage is Stage.AWAITING_REVIEW
    }
    return [
        Waiting(tracked, changes[tracked.remediation.id])
        for tracked in context.store.remediations.get(changes)
    ]


def accept(context: Context, accepted: Sequence[Waiting]) -> dict[FixOptions, list[Tracked]]:
    """Records the consent, and returns the campaigns that would publish the changes."""
    campaigns = defaultdict(list)
    with context.store.transaction():
        _require_unchanged(context, accepted)
        for waiting in accepted:
            context.store.changes.save(waiting.change, Stage.ACCEPTED)
            options = FixOptions(
                mode=Mode.PUBLISH_ACCEPTED,
                test_command=waiting.change.test_command,
                sandbox=SandboxChoice(waiting.change.sandbox),
            )
            campaigns[options].append(waiting.tracked)
    return campaigns


def reject(context: Context, rejected: Sequence[Waiting], reason: str) -> None:
    """Drops the changes. Their remediations stay open, for a later try."""
    notes = f"rejected in review: {reason}" if reason else "rejected in review"
    with context.store.transaction():
        _require_unchanged(context, rejected)
        for waiting in rejected:
            key = waiting.change.remediation_id
            context.store.changes.discard(key)
            context.store.remediations.set_status(key, waiting.tracked.open_status, notes)


def _require_unchanged(context: Context, shown: Sequence[Waiting]) -> None:
    """A decision counts only for the very change that the reviewer saw."""
    now = {waiting.change.remediation_id: waiting.change for waiting in queue(context)}
    for waiting in shown:
        if now.get(key := waiting.change.remediation_id) != waiting.change:
            raise InputError(f"{key}: changed since it was shown; run `cypherfix review` again")
