"""A campaign as the store has it, and asking it to pause or stop."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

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
from cypherfix_core.prose import counted, visible
from cypherfix_core.records.campaigns import Fix, Outcome, Tracked
from cypherfix_core.records.options import CampaignRequest, Mode
from cypherfix_core.records.runs import SHUT_DOWN, Run, State
from cypherfix_core.records.spending import Budget, Usage

_KINDS: list[type[Event]] = [
    CampaignStarted,
    FixEnded,
    Spent,
    MergeTried,
    StopAsked,
    CampaignEnded,
]


class Needs(Struct, frozen=True):
    """What each budget that ran out must be raised to, for a fix that it cut off to get further."""

    budget_usd: float | None
    budget_tokens: int | None
    session_budget_usd: float | None


class Standing(Struct, frozen=True):
    run: Run[CampaignRequest]
    fixes: list[Fix]  # those that ended, the most urgent first; then any whose branch was rebuilt
    spent: dict[str, Usage]  # by remediation
    merges: list[MergeTried]  # the latest for each repository
    last_event: int

    @property
    def usage(self) -> Usage:
        return sum(self.spent.values(), Usage())

    @property
    def finished(self) -> int:
        """A stopped fix is not among them, as resuming takes it up."""
        asked = set(self.run.request.remediation_ids)
        ended = (fix for fix in self.fixes if fix.outcome is not Outcome.STOPPED)
        return sum(fix.remediation_id in asked for fix in ended)

    @property
    def needs(self) -> Needs:
        options = self.run.request.options
        short = [(fix.needed, fix.out_of_budget) for fix in self.fixes if fix.needed]
        whole = [needed for needed, is_shared in short if is_shared]
        each = [needed for needed, is_shared in short if not is_shared]
        return Needs(*_above(options.budget, whole), _above(options.session_budget, each)[0])


def places(fixes: Iterable[Fix], outcome: Outcome) -> int:
    """How many branches or pull requests hold the fixes that ended so. Several may share one."""
    return len({fix.pr_url or fix.branch for fix in fixes if fix.outcome is outcome})


def published(fixes: Sequence[Fix]) -> dict[str, str]:
    """By outcome, such words as "5 fixes on 4 branches"."""
    counts = Counter(fix.outcome for fix in fixes)
    pulls = counted(places(fixes, Outcome.PR_CREATED), "pull request")
    branches = counted(places(fixes, Outcome.BRANCH_CREATED), "branch", "branches")
    where = {Outcome.PR_CREATED: f"in {pulls}", Outcome.BRANCH_CREATED: f"on {branches}"}
    return {one: f"{counted(counts[one], 'fix', 'fixes')} {where[one]}" for one in where}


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


def left_to_do(context: Context, campaign: Standing, *, retry_failed: bool) -> list[Tracked]:
    """What resuming it would take up."""
    again = (Outcome.STOPPED, Outcome.FAILED) if retry_failed else (Outcome.STOPPED,)
    over = {fix.remediation_id for fix in campaign.fixes if fix.outcome not in again}
    over -= unpublished(context, campaign.run)
    unfinished = context.store.remediations.get(set(campaign.run.request.remediation_ids) - over)
    return [tracked for tracked in unfinished if not tracked.status.is_closed]


def unpublished(context: Context, run: Run[CampaignRequest]) -> set[str]:
    """The remediations whose accepted changes it has yet to publish."""
    from codefix.publishing import holds  # it loads the store, which `--help` must not

    return holds.unpublished(context.store, run)


def _would_be_resumed(context: Context, run: Run[CampaignRequest]) -> bool:
    """Whether a server or a follow-up would resume it automatically."""
    has_ended = run.state in (State.DONE, State.FAILED)
    is_cut_short = run.state is State.INTERRUPTED or run.reason == SHUT_DOWN
    return is_cut_short or (has_ended and bool(unpublished(context, run)))


def _above(budget: Budget, needed: list[Budget]) -> tuple[float | None, int | None]:
    usd = (one.usd for one in needed if one.usd > budget.usd)
    tokens = (one.tokens for one in needed if one.tokens and one.tokens > (budget.tokens or 0))
    return max(usd, default=None), max(tokens, default=None)
