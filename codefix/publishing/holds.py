"""Which accepted changes a stop or a pause keeps from being published.

This is read from the store, so it holds even if a campaign died before it saw the stop.
"""

from collections.abc import Collection, Iterator

from cypherfix_core.events import FixEnded
from cypherfix_core.records.campaigns import Fix, Outcome, Stage
from cypherfix_core.records.options import CampaignRequest, Mode
from cypherfix_core.records.runs import Run, State
from cypherfix_core.store import Store

KEPT = "its change is kept, and resuming the campaign publishes it"

_PUBLISHING = (Mode.PUBLISH, Mode.PUBLISH_ACCEPTED, Mode.EACH_EDIT)


def held(store: Store, remediation_ids: Collection[str]) -> dict[str, str]:
    """By remediation, the campaign that publishes its change if a person resumes it."""
    accepted = store.changes.ids(Stage.ACCEPTED).intersection(remediation_ids)
    runs = store.campaigns.latest() if accepted else []
    # A campaign that somebody started later, to publish the same change, lifts the hold.
    asked_at = {
        key: run.created_at
        for run in reversed(runs)
        if run.request.options.mode in _PUBLISHING
        for key in accepted.intersection(run.request.remediation_ids)
    }
    holds: dict[str, str] = {}
    for run in runs:
        current = {
            key
            for key in accepted.intersection(run.request.remediation_ids)
            if asked_at.get(key, run.updated_at) <= run.updated_at
        }
        for key, fix in _left_to_publish(store, run, current):
            is_halted = run.state in (State.STOPPING, State.STOPPED, State.PAUSED)
            if is_halted or (fix and fix.outcome is Outcome.STOPPED):
                holds.setdefault(key, run.id)
    return holds


def unpublished(store: Store, run: Run[CampaignRequest]) -> set[str]:
    """The remediations whose accepted changes this campaign has yet to publish."""
    accepted = store.changes.ids(Stage.ACCEPTED).intersection(run.request.remediation_ids)
    return {key for key, _ in _left_to_publish(store, run, accepted)}


def _left_to_publish(
    store: Store, run: Run[CampaignRequest], accepted: Collection[str]
) -> Iterator[tuple[str, Fix | None]]:
    """Without those that it left to a reviewer, to a person or to another campaign."""
    if not accepted or run.request.options.mode is Mode.DRY_RUN:
        return
    events = (logged.event for logged in store.events.read(run.id, kinds=[FixEnded]))
    fixes = {event.remediation_id: event.fix for event in events if isinstance(event, FixEnded)}
    for key in accepted:
        fix = fixes.get(key)
        if fix is None or fix.waits or fix.outcome in (Outcome.STOPPED, Outcome.FAILED):
            yield key, fix
