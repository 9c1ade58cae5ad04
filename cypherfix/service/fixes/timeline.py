"""A campaign's log, cut down to what its timeline shows."""

from msgspec import Struct
from msgspec.structs import replace

from cypherfix.service.context import Context
from cypherfix_core.events import (
    CampaignEnded,
    CampaignStarted,
    Event,
    FixEnded,
    Logged,
    MergeTried,
    Phase,
    PhaseEntered,
    Spent,
    Waiting,
)
from cypherfix_core.records.spending import Usage

_KINDS: list[type[Event]] = [
    CampaignStarted,
    PhaseEntered,
    Waiting,
    Spent,
    FixEnded,
    MergeTried,
    CampaignEnded,
]


class Outline(Struct, frozen=True):
    log: list[Logged]
    spent: Usage
    last_event: int


def outline(context: Context, campaign_id: str, after: int) -> Outline:
    """Each phase comes once however many turns it takes, and a fix without its diff or checks."""
    log = context.store.events.read(campaign_id, after, kinds=_KINDS)
    kept, spent = [], Usage()
    phases: dict[str, Phase] = {}
    for logged in log:
        match logged.event:
            case Spent(_, usage):
                spent += usage
            case PhaseEntered(key, phase):
                if phases.get(key) is not phase:
                    kept.append(logged)
                phases[key] = phase
            case FixEnded(fix):
                phases.pop(fix.remediation_id, None)
                verdict = fix.verdict and replace(fix.verdict, checks=())
                kept.append(replace(logged, event=FixEnded(replace(fix, diff="", verdict=verdict))))
            case CampaignStarted():
                phases.clear()
                kept.append(logged)
            case _:
                kept.append(logged)
    return Outline(kept, spent, log[-1].number if log else after)
