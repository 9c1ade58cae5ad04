"""Runs a campaign on the cluster, and follows it through the event log."""

import os
import uuid
from collections import defaultdict
from collections.abc import Callable, Sequence

from cypherfix_core.llm.routes import configure
from msgspec import Struct

from codefix.campaign import Plan
from codefix.git.mirror import Base
from codefix.jobs import Workshop
from codefix.options import FixOptions
from codefix.referral import referral
from cypherfix.service.context import Context
from cypherfix.service.repositories import fetch, for_testing
from cypherfix_core.errors import CypherFixError
from cypherfix_core.events import Event, FixEnded, Spent
from cypherfix_core.records.campaigns import Fix, Outcome, Tracked
from cypherfix_core.records.spending import Usage
from sandbox.interface import SandboxChoice
from sandbox.selection import choose

POLL_SECONDS = 0.1
DEFAULT_CONCURRENCY = min(2 * (os.cpu_count() or 1), 16)


class Finished(Struct, frozen=True):
    campaign_id: str
    fixes: list[Fix]  # the most urgent first, then any earlier ones whose branch was rebuilt
    spent: dict[str, Usage] = {}  # by remediation


def prove_sandbox(context: Context, choice: SandboxChoice) -> SandboxChoice:
    """Starts a real sandbox, so that a broken one fails here and not in every session."""
    return choose(choice, context.work)


def run_campaign(
    context: Context,
    chosen: Sequence[Tracked],
    options: FixOptions,
    on_event: Callable[[Event], None] = lambda _: None,
) -> Finished:
    campaign_id = uuid.uuid4().hex[:12]
    model = configure(options.model, context.settings) if options.model else None
    if not chosen:
        return Finished(campaign_id, [])
    sandbox = prove_sandbox(context, options.sandbox)
    plan = plan_campaign(context, campaign_id, chosen, options)
    context.need_cluster()
    from actors.campaign import Orders, running
    from actors.crew import Engagement

    orders = Orders(
        plan,
        context.home,
        context.project.id,
        context.settings.forge,
        Workshop(context.home.mirrors, context.work, sandbox, context.settings.secrets),
        options.concurrency or DEFAULT_CONCURRENCY,
        Engagement(model, options.budget, options.session_budget) if model else None,
    )
    spent: dict[str, Usage] = defaultdict(Usage)
    fixes: dict[str, Fix] = {}
    try:
        with running(orders) as has_ended:
            last, ended = 0, False
            while not ended:
                ended = has_ended(POLL_SECONDS)
                for logged in context.store.events.read(campaign_id, after=last):
                    last = logged.number
                    match logged.event:
                        case FixEnded(fix):
                            fixes[fix.remediation_id] = fix
                        case Spent(key, usage):
                            spent[key] += usage
                    on_event(logged.event)
    finally:
        context.store.remediations.release(campaign_id)  # in case its actor could not
    planned = [fixes.pop(key) for key in plan.remediation_ids]
    return Finished(campaign_id, [*planned, *fixes.values()], dict(spent))


def plan_campaign(
    context: Context, campaign_id: str, chosen: Sequence[Tracked], options: FixOptions
) -> Plan:
    repositories = context.store.repositories.all()
    settled: list[Fix] = []
    wanted: dict[str, list[str]] = {}
    for remediation in (tracked.remediation for tracked in chosen):
        if reason := referral(remediation, repositories, has_model=bool(options.model)):
            settled.append(Fix(remediation.id, Outcome.SKIPPED, reason))
        else:
            wanted.setdefault(str(remediation.repository), []).append(remediation.id)

    bases: list[Base] = []
    for name, ids in wanted.items():
        try:
            bases.append(fetch(context, for_testing(repositories[name], options.test_command)))
        except CypherFixError as error:
            if len(wanted) == 1:
                raise
            settled += [Fix(key, Outcome.FAILED, str(error)) for key in ids]
    everything = tuple(tracked.remediation.id for tracked in chosen)
    return Plan(campaign_id, everything, tuple(settled), tuple(bases), options.mode, options.redo)
