"""A person's word on a remediation, or on a checked change in the review queue."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct

from cypherfix.service.context import Context
from cypherfix_core.errors import ConflictError
from cypherfix_core.events import RULINGS, Ruled, StopAsked
from cypherfix_core.masking import mask
from cypherfix_core.records.campaigns import Stage, Status, Tracked
from cypherfix_core.records.changes import Change
from cypherfix_core.records.options import FixOptions, Mode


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
            ruled = Ruled(waiting.change.remediation_id, "accepted", "", context.who)
            context.store.events.append(RULINGS, ruled)
            options = FixOptions(
                mode=Mode.PUBLISH_ACCEPTED,
                test_command=waiting.change.test_command,
                sandbox=waiting.change.sandbox,
            )
            campaigns[options].append(waiting.tracked)
    return campaigns


def reject(context: Context, rejected: Sequence[Waiting], reason: str) -> None:
    """Drops the changes. Their remediations stay open, for a later try."""
    reason = mask(reason, context.settings.secrets)
    notes = f"rejected in review: {reason}" if reason else "rejected in review"
    with context.store.transaction():
        _require_unchanged(context, rejected)
        for waiting in rejected:
            key = waiting.change.remediation_id
            context.store.changes.discard(key)
            context.store.remediations.set_status(key, waiting.tracked.open_status, notes)
            context.store.events.append(RULINGS, Ruled(key, "rejected", reason, context.who))


def _require_unchanged(context: Context, shown: Sequence[Waiting]) -> None:
    """A decision counts only for the very change that the reviewer saw."""
    now = {waiting.change.remediation_id: waiting.change for waiting in queue(context)}
    for waiting in shown:
        if now.get(key := waiting.change.remediation_id) != waiting.change:
            raise ConflictError(f"{key}: changed since it was shown; run `cypherfix review` again")


def set_status(context: Context, tracked: Tracked, status: Status, reason: str = "") -> None:
    """A person's word on a remediation. Closing it ends its session and drops a waiting change."""
    key, reason = tracked.remediation.id, mask(reason, context.settings.secrets)
    with context.store.transaction():
        if status.is_closed:
            context.store.changes.discard_unpublished(key)
            if tracked.campaign_id:
                context.store.events.append(tracked.campaign_id, StopAsked(key, context.who))
        context.store.remediations.set_status(key, status, reason)
        context.store.events.append(RULINGS, Ruled(key, status, reason, context.who))
