"""A campaign as the store has it, and asking it to pause or stop."""

from collections import defaultdict

from msgspec import Struct

from cypherfix.service.context import Context
from cypherfix_core.errors import ConflictError, InputError, NotFoundError
from cypherfix_core.events import (
    CampaignEnded,
    CampaignStarted,
    Event,
    FixEnded,
    MergeTried,
    Spent,
    StopAsked,
)
from cypherfix_core.prose import visible
from cypherfix_core.records.campaigns import Fix
from cypherfix_core.records.options import CampaignRequest, Mode
from cypherfix_core.records.runs import SHUT_DOWN, Run, State
from cypherfix_core.records.spending import Usage

_KINDS: list[type[Event]] = [
    CampaignStarted,
    FixEnded,
    Spent,
    MergeTried,
    StopAsked,
    CampaignEnded,
]


class Standing(Struct, frozen=True):
    run: Run[CampaignRequest]
    fixes: list[Fix]  # those that ended, the most urgent first; then any whose branch was rebuilt
    spent: dict[str, Usage]  # by remediation
    merges: list[MergeTried]  # the latest for each repository
    last_event: int

    @property
    def usage(self) -> Usage:
        return sum(self.spent.values(), Usage())


def find(context: Context, campaign_id: str) -> Run[CampaignRequest]:
    if run := context.store.campaigns.get(campaign_id):
        return run
    raise NotFoundError(
        f"{campaign_id}: no such campaign in project {context.project.id};"
        " see `cypherfix campaign list`"
    )


def whole_id(context: Context, text: str) -> str:
    """An id may be shortened for as long as it names one campaign."""
    start = visible(text).strip().lower()
    ids = context.store.campaigns.ids_starting(start) if start else set()
    if len(ids) > 1:
        raise InputError(f"{text}: {len(ids)} campaigns start so; give more of the id")
    return ids.pop() if ids else find(context, text).id


def standing(context: Context, campaign_id: str) -> Standing:
    run = find(context, campaign_id)
    fixes: dict[str, Fix] = {}
    spent: dict[str, Usage] = defaultdict(Usage)
    merges: dict[str, MergeTried] = {}
    log = context.store.events.read(campaign_id, kinds=_KINDS)
    for logged in log:
        match logged.event:
            case CampaignStarted(taken_up):
                for key in taken_up:
                    fixes.pop(key, None)
            case FixEnded(fix):
                fixes[fix.remediation_id] = fix
            case Spent(key, usage):
                spent[key] += usage
            case MergeTried(repository) as tried:
                merges[repository] = tried
    asked = [fixes.pop(key) for key in run.request.remediation_ids if key in fixes]
    return Standing(
        run,
        [*asked, *fixes.values()],
        dict(spent),
        [*merges.values()],
        log[-1].number if log else 0,
    )


def taken(context: Context, *, dry_run: bool = False) -> dict[str, str]:
    """The live campaign of each unfinished remediation, which it may not have claimed yet."""
    holders: dict[str, str] = {}
    for run in context.store.campaigns.live():
        is_same_mode = (run.request.options.mode is Mode.DRY_RUN) == dry_run
        if is_same_mode and run.state is not State.STOPPING:
            ended = {fix.remediation_id for fix in standing(context, run.id).fixes}
            holders |= dict.fromkeys(set(run.request.remediation_ids) - ended, run.id)
    return holders


def pause(context: Context, campaign_id: str) -> None:
    """No new session starts. Those at work finish, and what is finished is published."""
    campaigns, reason = context.store.campaigns, f"paused by {context.who}"
    with context.store.transaction():
        run = find(context, campaign_id)
        if _would_be_resumed(context, run):
            campaigns.end(run.id, State.STOPPING if run.state.is_live else State.PAUSED, reason)
        elif not campaigns.ask(run.id, State.PAUSING, reason):
            raise ConflictError(f"campaign {run.id} is {run.state}, so it cannot be paused")


def stop(context: Context, campaign_id: str) -> None:
    """Sessions at work are cut off, and nothing more is published until it is resumed."""
    campaigns, reason = context.store.campaigns, f"stopped by {context.who}"
    with context.store.transaction():
        run = find(context, campaign_id)
        if run.state.is_live:
            campaigns.end(run.id, State.STOPPING, reason)  # in place of a shutdown's reason too
        elif run.state in (State.PAUSED, State.STOPPED) or _would_be_resumed(context, run):
            campaigns.end(run.id, State.STOPPED, reason)


def unpublished(context: Context, run: Run[CampaignRequest]) -> set[str]:
    """The remediations whose accepted changes it has yet to publish."""
    from codefix.publishing import holds  # it loads the store, which `--help` must not

    return holds.unpublished(context.store, run)


def _would_be_resumed(context: Context, run: Run[CampaignRequest]) -> bool:
    """Whether a server or a follow-up would resume it automatically."""
    has_ended = run.state in (State.DONE, State.FAILED)
    is_cut_short = run.state is State.INTERRUPTED or run.reason == SHUT_DOWN
    return is_cut_short or (has_ended and bool(unpublished(context, run)))
