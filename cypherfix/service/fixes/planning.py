"""What a campaign would do, worked out before any actor starts."""

import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing.pool import ThreadPool

from msgspec import Struct
from msgspec.structs import replace

from codefix.campaign.campaign import Plan
from codefix.campaign.precheck import Prechecked, Prechecker
from codefix.campaign.skips import skip_reason
from codefix.git.mirror import Mirror
from codefix.packages.upgrading import is_upgrade
from codefix.recipes.catalog import has_recipe
from cypherfix.service.context import Context
from cypherfix.service.fixes.progress import taken_up
from cypherfix.service.setup.repositories import fetch, for_testing
from cypherfix_core.errors import CypherFixError, InputError
from cypherfix_core.llm.routes import ModelConfig
from cypherfix_core.records.campaigns import Fix, Outcome, Tracked
from cypherfix_core.records.options import FixOptions
from cypherfix_core.records.remediations import Remediation
from cypherfix_core.records.repositories import Repository
from cypherfix_core.waiting import waiting
from sandbox.interface import SandboxChoice
from sandbox.selection import choose

DEFAULT_CONCURRENCY = min(2 * (os.cpu_count() or 1), 16)
MODEL_CONCURRENCY = 16  # such sessions mostly wait
REASONS_SHOWN = 12
PRECHECKS_AT_ONCE = 8
PRECHECK_SECONDS = 30  # then the campaign starts, and prechecks the slower repositories itself


class Estimate(Struct, frozen=True, kw_only=True):
    by_recipe: int  # of which any that fail go to the model, if there is one
    by_model: int
    not_tried: int  # their code is gone, or they need a person, or a model and there is none
    not_tried_why: dict[str, int]
    spared: int  # of all, those in the track tier, on which the model is not spent
    taken_up: int  # of all, those that have a fix or are getting one
    repositories: int
    most_usd: float | None  # the cap, and no forecast; none if the model's price is unknown
    most_tokens: int | None


def estimate(context: Context, chosen: Sequence[Tracked], options: FixOptions) -> Estimate:
    model = None
    with suppress(InputError):  # a missing key is told when the campaign begins
        model = context.model_config(options.model) if options.model else None
    options = with_enforceable_budget(options, model)
    plan = plan_campaign(context, "", chosen, options)
    found = _precheck(context, plan, model)
    settled = [*plan.settled, *(fix for one in found for fix in one.settled)]
    over = {fix.remediation_id for fix in settled}
    left = [one.remediation for one in chosen if one.remediation.id not in over]
    findings = context.store.findings.get([key for one in left for key in one.finding_ids])
    covered = {finding.id for finding in findings if has_recipe(finding) or is_upgrade(finding)}
    declined = {key for one in found for key in one.for_model}
    uncovered = [one for one in left if one.id in declined or covered.isdisjoint(one.finding_ids)]
    by_recipe, by_model = len(left) - len(uncovered), sum(map(options.has_model_for, uncovered))
    why = Counter(fix.reason for fix in settled)
    why["needs a model: no recipe covers it"] += len(left) - by_recipe - by_model
    commonest = Counter(dict(why.most_common(REASONS_SHOWN)))
    with_model = sum(map(options.has_model_for, left))
    return Estimate(
        by_recipe=by_recipe,
        by_model=by_model,
        not_tried=len(chosen) - by_recipe - by_model,
        not_tried_why=commonest + Counter({"other reasons": (why - commonest).total()}),
        spared=sum(options.spares(one.remediation) for one in chosen),
        taken_up=len(taken_up(context, chosen)),
        repositories=len({one.repository for one in left}),
        most_usd=None
        if options.is_unpriced
        else min(options.budget.usd, with_model * options.session_budget.usd),
        most_tokens=options.budget.tokens if options.model else None,
    )


def with_enforceable_budget(options: FixOptions, model: ModelConfig | None) -> FixOptions:
    """So that what is stored and shown is what will be enforced."""
    if model is None:
        return options
    from cypherfix_core.llm.budgets import Pricing, enforceable  # slow to load

    tariff = Pricing(model)
    budget = enforceable(options.budget, tariff)
    enforceable(options.session_budget, tariff)  # for its refusal: a session needs no token cap
    return replace(options, budget=budget, is_unpriced=not tariff.is_known)


def plan_campaign(
    context: Context, campaign_id: str, chosen: Sequence[Tracked], options: FixOptions
) -> Plan:
    known = context.store.repositories.all()
    settled: list[Fix] = []
    wanted: dict[str, None] = {}
    for tracked in chosen:
        remediation = tracked.remediation
        if tracked.status.is_closed:
            settled.append(
                Fix(remediation.id, Outcome.SKIPPED, f"{tracked.status}: {tracked.notes}")
            )
        elif reason := skip_reason(
            remediation, known, has_model=options.has_model_for(remediation)
        ):
            settled.append(Fix(remediation.id, Outcome.SKIPPED, reason))
        else:
            wanted[str(remediation.repository)] = None
    prefix, policy = context.preferences.branch_prefix, context.preferences.pull_policy
    listed = (
        replace(
            known[name], branch_prefix=prefix, pull_policy=policy, project_id=context.project.id
        )
        for name in wanted
    )
    repositories = [for_testing(one, options.test_command) for one in listed]
    return Plan(
        id=campaign_id,
        remediation_ids=tuple(tracked.remediation.id for tracked in chosen),
        settled=tuple(settled),
        repositories=tuple(repositories),
        options=options,
        concurrency=options.concurrency
        or (MODEL_CONCURRENCY if options.model else DEFAULT_CONCURRENCY),
    )


def with_prechecks(context: Context, plan: Plan, model: ModelConfig | None) -> Plan:
    """The plan without the sessions that would find nothing to try."""
    if len(plan.repositories) == 1:
        fetch(context, plan.repositories[0])  # for its error, as nothing else could be done
    found = _precheck(context, plan, model)
    plan = replace(plan, settled=(*plan.settled, *(fix for one in found for fix in one.settled)))
    names = {one.repository for one in _unsettled(context, plan)}
    return replace(
        plan,
        repositories=tuple(one for one in plan.repositories if one.name in names),
        fetched=tuple(one.base for one in found),
    )


def known_secrets(context: Context, model: ModelConfig | None) -> tuple[str, ...]:
    return (*context.settings.secrets, *(model.credentials.secrets if model else ()))


def _precheck(context: Context, plan: Plan, model: ModelConfig | None) -> list[Prechecked]:
    """A command fetches. A server must answer at once, so it reads what it fetched last."""
    prechecker = Prechecker(context.store, known_secrets(context, model), plan.options)
    remediations, found = _unsettled(context, plan), list[Prechecked]()

    def check(repository: Repository) -> None:
        with suppress(CypherFixError):  # the campaign tries again, and reports it
            mirror = Mirror(context.home.mirrors, repository)
            base = mirror.last_fetched() if context.is_server else fetch(context, repository)
            found.append(prechecker.check(base, remediations))

    with ThreadPool(PRECHECKS_AT_ONCE) as threads, waiting("a first look at the repositories"):
        threads.map_async(check, plan.repositories, chunksize=1).wait(PRECHECK_SECONDS)
    return found.copy()


def _unsettled(context: Context, plan: Plan) -> list[Remediation]:
    ids = set(plan.remediation_ids) - {fix.remediation_id for fix in plan.settled}
    return [one.remediation for one in context.store.remediations.get(ids)]


def prove_sandbox(
    context: Context, choice: str, repositories: Sequence[Repository] = ()
) -> SandboxChoice:
    """Starts a real sandbox, so that a broken one is known before anything slow begins."""
    return choose(SandboxChoice(choice), context.work, repositories)
