"""People's decisions: on a remediation's status, and on the changes in the review queue."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime

from msgspec import Struct, json

from cypherfix.service.context import Context
from cypherfix.service.remediations.selection import by_id
from cypherfix_core.errors import ConflictError, InputError
from cypherfix_core.events import RULINGS, Logged, Ruled, StopAsked
from cypherfix_core.masking import mask
from cypherfix_core.moments import parse_moment
from cypherfix_core.records.campaigns import Rejected, Stage, Status, Tracked
from cypherfix_core.records.changes import Change
from cypherfix_core.records.options import FixOptions, Mode


class QueuedChange(Struct, frozen=True):
    tracked: Tracked
    change: Change

    @property
    def digest(self) -> str:
        """Identifies exactly this change, with its checks."""
        return hashlib.sha256(json.encode(self.change)).hexdigest()


def queue(context: Context) -> list[QueuedChange]:
    """The most urgent first."""
    changes = {
        key: staged.change
        for key, staged in context.store.changes.all().items()
        if staged.stage is Stage.AWAITING_REVIEW
    }
    return [
        QueuedChange(tracked, changes[tracked.remediation.id])
        for tracked in context.store.remediations.get(changes)
    ]


def as_shown(context: Context, digests: Mapping[str, str]) -> list[QueuedChange]:
    """The waiting changes of these remediations, if each is still the one with that digest."""
    waiting = {one.change.remediation_id: one for one in queue(context)}
    for key, digest in digests.items():
        if key not in waiting:
            by_id(context, key)
            raise ConflictError(f"{key}: has no change waiting for review")
        if waiting[key].digest != digest:
            raise ConflictError(f"{key}: changed since it was shown; read the queue again")
    return [one for key, one in waiting.items() if key in digests]


def accept(context: Context, accepted: Sequence[QueuedChange]) -> dict[FixOptions, list[Tracked]]:
    """Records the consent, and returns the campaigns that would publish the changes."""
    campaigns = defaultdict(list)
    with context.store.transaction():
        _require_unchanged(context, accepted)
        for waiting in accepted:
            context.store.changes.save(waiting.change, Stage.ACCEPTED)
            ruled = Ruled(waiting.change.remediation_id, "accepted", "", context.who)
            context.store.events.append(RULINGS, ruled)
            campaigns[publishing(waiting.change)].append(waiting.tracked)
    return campaigns


def publishing(change: Change) -> FixOptions:
    """The options of the campaign that publishes an accepted change, and may check it again."""
    return FixOptions(
        Mode.PUBLISH_ACCEPTED, test_command=change.test_command, sandbox=change.sandbox
    )


def put_back(context: Context, ids: Collection[str]) -> None:
    """Returns accepted changes to the queue, when no campaign could start to publish them."""
    with context.store.transaction():
        for key, staged in context.store.changes.all().items():
            if key in ids and staged.stage is Stage.ACCEPTED:
                context.store.changes.save(staged.change, Stage.AWAITING_REVIEW)


def reject(context: Context, rejected: Sequence[QueuedChange], reason: str) -> None:
    """Takes the changes out of the queue. Their remediations stay open, and can be revised."""
    reason = mask(reason.strip(), context.settings.secrets)
    notes = f"rejected in review: {reason}" if reason else "rejected in review"
    with context.store.transaction():
        _require_unchanged(context, rejected)
        for waiting in rejected:
            key = waiting.change.remediation_id
            context.store.changes.discard_unpublished(key)
            context.store.changes.rejections.save(Rejected(waiting.change, reason))
            context.store.remediations.set_status(key, waiting.tracked.open_status, notes)
            context.store.events.append(RULINGS, Ruled(key, "rejected", reason, context.who))


def _require_unchanged(context: Context, shown: Sequence[QueuedChange]) -> None:
    """A decision counts only for the very change that the reviewer saw."""
    now = {waiting.change.remediation_id: waiting.change for waiting in queue(context)}
    for waiting in shown:
        if now.get(key := waiting.change.remediation_id) != waiting.change:
            raise ConflictError(f"{key}: changed since it was shown; run `cypherfix review` again")


def set_status(
    context: Context,
    tracked: Tracked,
    status: Status,
    reason: str = "",
    until: datetime | None = None,
) -> None:
    """Sets the status that a person chose. Closing it stops its session and drops its change."""
    key, reason = tracked.remediation.id, mask(reason.strip(), context.settings.secrets)
    with context.store.transaction():
        tracked = by_id(context, key)  # another person may have ruled since it was read
        if tracked.is_set_aside and not status.is_closed:
            raise ConflictError(f"{key}: {tracked.notes}; to open it, undo that rule")
        if status is tracked.status is Status.DISMISSED and not tracked.is_set_aside:
            if (reason, until) != (tracked.notes, tracked.dismissed_until):
                raise _already_dismissed(context, tracked)
            return
        if status.is_closed:
            context.store.changes.discard_unpublished(key)
            if tracked.campaign_id:
                context.store.events.append(tracked.campaign_id, StopAsked(key, context.who))
        else:
            _reopen_findings(context, tracked.remediation.finding_ids)
        context.store.remediations.set_status(key, status, reason, until)
        context.store.events.append(RULINGS, Ruled(key, status, reason, context.who))


def _reopen_findings(context: Context, ids: Collection[str]) -> None:
    """Only an open finding can be shown to be gone, so without one no scan would ever close it."""
    if context.store.findings.resolved_among(ids) == set(ids):
        context.store.findings.reopen(ids)


def dismissed_by(context: Context, tracked: Tracked) -> str | None:
    """None unless it is dismissed, and the log of rulings says by whom."""
    if tracked.is_set_aside and (rule := tracked.remediation.taken_by):
        return rule.author
    match context.store.events.read(RULINGS, about=tracked.remediation.id)[-1:]:
        case [Logged(event=Ruled(ruling=Status.DISMISSED, by=who))]:
            return who if tracked.status is Status.DISMISSED else None
    return None


def _already_dismissed(context: Context, tracked: Tracked) -> ConflictError:
    key, end = tracked.remediation.id, tracked.dismissed_until
    said = f"{key}: already dismissed"
    said += f" by {who}" if (who := dismissed_by(context, tracked)) else ""
    said += f" until {end:%Y-%m-%d}" if end else ""
    said += f" ({tracked.notes})" if tracked.notes else ""
    step = "reopen it" if context.is_server else "use --undo"
    return ConflictError(f"{said}; to change that, {step} first")


def end_of_dismissal(text: str | None, *, undo: bool = False) -> datetime | None:
    """Parses when a dismissal ends."""
    if text is None:
        return None
    if undo:
        raise InputError("until: only a dismissal has an end date; leave it out with undo")
    if (moment := parse_moment("until", text)) <= datetime.now(UTC):
        raise InputError(f"until {text!r}: has already come; give a later date")
    return moment
