"""Starts and resumes campaigns on the cluster."""

import uuid
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from typing import TYPE_CHECKING, TypeVar

from msgspec.structs import replace

from codefix.campaign.campaign import run_without_sessions
from codefix.campaign.ownership import owner_has_died, owning
from codefix.publishing.holds import held
from cypherfix.service import notifications, redamon
from cypherfix.service.context import Context
from cypherfix.service.fixes import campaigns
from cypherfix.service.fixes.campaigns import Standing
from cypherfix.service.fixes.follow_up import catch_up
from cypherfix.service.fixes.planning import (
    known_secrets,
    plan_campaign,
    prove_sandbox,
    with_enforceable_budget,
    with_prechecks,
)
from cypherfix.service.remediations import review
from cypherfix_core.errors import ConflictError, CypherFixError
from cypherfix_core.events import Event
from cypherfix_core.records.campaigns import Tracked
from cypherfix_core.records.options import CampaignRequest, FixOptions, Mode
from cypherfix_core.records.runs import Run, State
from cypherfix_core.store import Store

if TYPE_CHECKING:
    from actors.orders import Orders

POLL_SECONDS = 0.1
STOP_SECONDS = 15

T = TypeVar("T")


def begin(
    context: Context, chosen: Sequence[Tracked], options: FixOptions, *, is_follow_up: bool = False
) -> "Orders":
    """Plans and stores a new campaign. `launch` or `see_through` then runs it."""
    redamon.pull(context)
    orders = _orders(context, uuid.uuid4().hex[:12], chosen, options)
    request = CampaignRequest(
        orders.plan.remediation_ids, orders.plan.options, context.is_server, context.wants_dashboard
    )
    _own(context, orders.plan.id)
    with context.store.transaction():
        if context.is_server:
            _refuse_a_repeat(context, request)
        if is_follow_up and held(context.store, request.remediation_ids):
            raise ConflictError("a change that was about to be published has just been stopped")
        context.store.campaigns.create(orders.plan.id, request, context.who)
    return orders


def publish(
    context: Context, accepted: Sequence[review.QueuedChange], run: Callable[["Orders"], T]
) -> list[T]:
    """Accepts waiting changes. Those for which no campaign began go back into the queue."""
    not_begun, results = review.accept(context, accepted), []
    try:
        for options, chosen in list(not_begun.items()):
            orders = begin(context, chosen, options)
            del not_begun[options]
            results.append(run(orders))
    finally:
        for chosen in not_begun.values():
            review.put_back(context, {tracked.remediation.id for tracked in chosen})
    return results


def resume(
    context: Context,
    campaign_id: str,
    *,
    retry_failed: bool = False,
    budget_usd: float | None = None,
    budget_tokens: int | None = None,
    session_budget_usd: float | None = None,
    as_seen: Run[CampaignRequest] | None = None,
) -> "Orders":
    """Reopens a campaign for what it has not finished. What it spent counts against new budgets.

    A stop or a pause that came after it was seen, by the caller or else here, prevails.
    """
    redamon.pull(context)
    run = campaigns.find(context, campaign_id)
    if run.state.is_live and owner_has_died(context.home, run.id):
        context.store.campaigns.end(run.id, State.INTERRUPTED, "its owner died")
    before = campaigns.standing(context, campaign_id)
    request = before.run.request
    options = replace(
        request.options,
        budget=request.options.budget.changed(budget_usd, budget_tokens),
        session_budget=request.options.session_budget.changed(session_budget_usd),
    )
    left = campaigns.left_to_do(context, before, retry_failed=retry_failed)
    if before.run.state.is_live:
        raise ConflictError(f"campaign {campaign_id} is still {before.run.state}")
    if not left and before.run.state not in (State.INTERRUPTED, State.PAUSED):
        raise ConflictError(f"campaign {campaign_id} has nothing left to do")
    orders = _orders(context, campaign_id, left, options)
    orders = replace(orders, plan=replace(orders.plan, since=before.last_event, is_resumed=True))
    _own(context, campaign_id)
    with context.store.transaction():
        if campaigns.find(context, campaign_id) != (as_seen or before.run):
            raise ConflictError(f"campaign {campaign_id} was resumed, paused or stopped just now")
        context.store.campaigns.reopen(campaign_id, replace(request, options=orders.plan.options))
    return orders


def launch(orders: "Orders") -> str:
    """Runs a campaign in the background, and returns its id."""
    if orders.plan.repositories:
        from actors.campaign import launch

        launch(orders)
    else:
        _run_here(orders)
    return orders.plan.id


def see_through(
    context: Context, orders: "Orders", on_event: Callable[[Event], None] = lambda _: None
) -> Standing:
    """Runs a campaign while the caller waits. An exception, such as Ctrl-C, stops it."""
    campaign_id = orders.plan.id
    last, ended = orders.plan.since, False
    with ExitStack() as stack:
        stack.callback(notifications.notify_in_background, context)
        has_ended = None
        try:
            has_ended = stack.enter_context(_running(orders))
            while not ended:
                ended = has_ended(POLL_SECONDS)
                for logged in context.store.events.read(campaign_id, after=last):
                    last = logged.number
                    on_event(logged.event)
        except BaseException:
            was_live = context.store.campaigns.ask(campaign_id, State.STOPPING, "interrupted")
            if was_live and has_ended:
                with suppress(CypherFixError):
                    has_ended(STOP_SECONDS)
            _close_if_abandoned(context, campaign_id)
            raise
    redamon.try_push(context)
    return campaigns.standing(context, campaign_id)


def _running(orders: "Orders") -> AbstractContextManager[Callable[[float], bool]]:
    if not orders.plan.repositories:
        _run_here(orders)
        return nullcontext(lambda _: True)
    from actors.campaign import running

    return running(orders)


def _run_here(orders: "Orders") -> None:
    run_without_sessions(orders.plan, Store(orders.home, orders.project_id))


def _orders(
    context: Context,
    campaign_id: str,
    chosen: Sequence[Tracked],
    options: FixOptions,
) -> "Orders":
    model = context.model_config(options.model) if options.model else None
    options = with_enforceable_budget(options, model)
    forge, signing_key = context.settings.forge, context.settings.signing_key
    plan = plan_campaign(context, campaign_id, catch_up(context, chosen), options)
    if not context.is_server:  # which answers first, and leaves this to the campaign
        plan = with_prechecks(context, plan, model)
    if plan.repositories:
        if options.mode is not Mode.PUBLISH_ACCEPTED:
            prove_sandbox(context, options.sandbox, plan.repositories)
        context.need_cluster()
    from actors.orders import Orders

    return Orders(
        plan=plan,
        home=context.home,
        project_id=context.project.id,
        forge=forge,
        secrets=known_secrets(context, model),
        model=model,
        signing_key=signing_key,
    )


def _refuse_a_repeat(context: Context, request: CampaignRequest) -> None:
    """A campaign that has something of its own to do starts, and skips what others hold."""
    taken = campaigns.taken(context, dry_run=request.options.mode is Mode.DRY_RUN)
    if (ids := request.remediation_ids) and all(key in taken for key in ids):
        raise ConflictError(f"campaign {taken[ids[0]]} is already fixing this; wait, or stop it")


def _own(context: Context, campaign_id: str) -> None:
    """So that a command which is killed before its actor has started can be resumed at once."""
    if context.is_server:
        with owning(context.home, campaign_id):
            pass  # a dead owner's lock is now gone, and cannot be taken for the next one's
    else:
        context.enter_context(owning(context.home, campaign_id))


def _close_if_abandoned(context: Context, campaign_id: str) -> None:
    """Its actor died, perhaps of the same Ctrl-C, so nobody need wait for the leases to run out."""
    with context.store.transaction():
        if campaigns.find(context, campaign_id).state.is_live:
            context.store.campaigns.end(campaign_id, State.STOPPED, "interrupted")
        context.store.remediations.release(campaign_id)
