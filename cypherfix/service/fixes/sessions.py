"""Approves edits of a running fix session, guides it, stops it and reads its transcript."""

from cypherfix.service.context import Context
from cypherfix_core.errors import InputError
from cypherfix_core.events import BlockDecided, Event, GuidanceGiven, ModelTold, Spent, StopAsked
from cypherfix_core.masking import mask
from cypherfix_core.records.spending import Usage

MAX_MESSAGE_CHARS = 10_000


def decide(
    context: Context, remediation_id: str, block_id: str, *, accepted: bool, reason: str = ""
) -> bool:
    """False when that block is not waiting for a decision."""
    from codefix.campaign.session_events import SessionEvents  # `--help` must not load the store

    campaign_id = _campaign_of(context, remediation_id)
    decision = BlockDecided(
        remediation_id, block_id, accepted, _masked(context, reason.strip()), context.who
    )
    return campaign_id is not None and SessionEvents(context.store, campaign_id).decide(decision)


def guide(context: Context, remediation_id: str, message: str) -> bool:
    """The model reads it before its next turn. False when no session is fixing this."""
    return _tell(context, GuidanceGiven(remediation_id, _masked(context, message), context.who))


def stop(context: Context, remediation_id: str) -> bool:
    """Ends one session, and leaves its campaign's others. False when none is fixing this."""
    return _tell(context, StopAsked(remediation_id, context.who))


def transcript(context: Context, remediation_id: str) -> list[Event]:
    """The events of the latest session in which a model worked on it."""
    log = context.store.events
    campaign_id = log.last_campaign(remediation_id, ModelTold)
    return [one.event for one in log.read(campaign_id, about=remediation_id)] if campaign_id else []


def spent(events: list[Event]) -> Usage:
    return sum((event.usage for event in events if isinstance(event, Spent)), Usage())


def _tell(context: Context, event: GuidanceGiven | StopAsked) -> bool:
    key = event.remediation_id
    if claimant := _campaign_of(context, key):
        fixing = [claimant]
    else:  # a campaign that is still starting has claimed nothing yet
        live = context.store.campaigns.live()
        fixing = [run.id for run in live if key in run.request.remediation_ids]
    for campaign_id in fixing:
        context.store.events.append(campaign_id, event)
    return bool(fixing)


def _campaign_of(context: Context, remediation_id: str) -> str | None:
    found = context.store.remediations.get([remediation_id])
    return found[0].campaign_id if found else None


def _masked(context: Context, text: str) -> str:
    if len(text) > MAX_MESSAGE_CHARS:
        raise InputError(f"the message is longer than {MAX_MESSAGE_CHARS} characters")
    return mask(text.strip(), context.settings.secrets)
