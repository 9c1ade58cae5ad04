"""`fix`, `run` and `revise`."""

import os
from shlex import quote
from typing import Annotated

from msgspec.structs import replace
from typer import Argument, Option

from cypherfix.cli import options, views
from cypherfix.cli.command import with_options
from cypherfix.cli.filters import filter_options
from cypherfix.cli.screen import Screen
from cypherfix.cli.triage import show_inputs, show_not_seen, show_set_aside
from cypherfix.service import rows
from cypherfix.service.context import Context
from cypherfix.service.fixes.progress import select_unfixed
from cypherfix.service.remediations.selection import Selection, by_ids, select
from cypherfix_core.errors import InputError
from cypherfix_core.prose import listed
from cypherfix_core.records.filters import Filter, at_least
from cypherfix_core.records.options import FixOptions, Mode
from cypherfix_core.records.remediations import Tier
from cypherfix_core.records.spending import CAMPAIGN_BUDGET, SESSION_BUDGET
from sandbox.interface import SandboxChoice

_Yes = Annotated[bool, Option("--yes", "-y", help="Publish without review.")]
_DryRun = Annotated[bool, Option("--dry-run", help="Show the diffs, and publish nothing.")]


def _fix_options(
    yes: _Yes = False,
    each_edit: Annotated[
        bool, Option("--each-edit", help="Ask about each edit as it is made, then publish.")
    ] = False,
    dry_run: _DryRun = False,
    concurrency: options.Concurrency = None,
    test_command: options.TestCommand = None,
    sandbox: options.Sandbox = SandboxChoice.AUTO,
    model: options.Model = None,
    budget_usd: options.BudgetUsd = None,
    budget_tokens: options.BudgetTokens = None,
    session_budget_usd: options.SessionBudgetUsd = None,
    redo: Annotated[
        bool,
        Option(
            "--redo",
            help="Ask the model again about what it has fixed before.",
            rich_help_panel=options.MODEL_PANEL,
        ),
    ] = False,
) -> FixOptions:
    if each_edit and (yes or dry_run or not os.isatty(0)):
        raise InputError("--each-edit needs a terminal, and neither --yes nor --dry-run")
    modes = {Mode.DRY_RUN: dry_run, Mode.PUBLISH: yes, Mode.EACH_EDIT: each_edit}
    return FixOptions(
        next((mode for mode, wanted in modes.items() if wanted), Mode.REVIEW),
        concurrency or (1 if each_edit else None),
        test_command,
        sandbox,
        model,
        CAMPAIGN_BUDGET.changed(budget_usd, budget_tokens),
        SESSION_BUDGET.changed(session_budget_usd),
        redo,
    )


@with_options("how", _fix_options)
@with_options("wanted", filter_options)
def fix(
    context: Context,
    screen: Screen,
    how: FixOptions,
    wanted: Filter,
    ids: options.Ids = None,
    everything: Annotated[bool, Option("--all", help="Every open remediation.")] = False,
    top: Annotated[int | None, Option(min=1, metavar="N", help="Only the most urgent.")] = None,
    only_unfixed: Annotated[
        bool, Option("--only-unfixed", help="Leave out what has a fix or is getting one.")
    ] = False,
    dashboard: options.Dashboard = None,
) -> None:
    """Fix remediations in parallel, and check every change."""
    from cypherfix.service import redamon

    if wanted.is_empty and not (ids or everything or top or only_unfixed):
        raise InputError("say what to fix: ID..., a filter such as --tier act_now, or --all")
    context.wants_dashboard = bool(how.model) if dashboard is None else dashboard
    redamon.pull(context)
    named = by_ids(context, ids) if ids else None
    how = replace(how, spares_track=not ids and Tier.TRACK not in wanted.tiers)
    choose = select_unfixed if only_unfixed else select
    _fix(context, screen, choose(context, wanted, named, top=top), how)


@with_options("how", _fix_options)
def run(
    context: Context,
    screen: Screen,
    how: FixOptions,
    repo: Annotated[str, Option("--repo", metavar="REPO", help=options.REPO_HELP)],
    inputs: options.Inputs = None,
    neo4j: options.Neo4j = False,
    github: options.Github = None,
    complete: options.Complete = False,
    severity: options.Level = None,
    dashboard: options.Dashboard = None,
) -> None:
    """Triage one repository's findings, then fix them."""
    from cypherfix.service import redamon
    from cypherfix.service.fixes.planning import prove_sandbox, with_enforceable_budget
    from cypherfix.service.setup.repositories import find
    from cypherfix.service.triaging.triage import run_triage

    context.wants_dashboard = bool(how.model) if dashboard is None else dashboard
    redamon.pull(context)
    repository = find(context, repo)
    # Before the scan, which may take minutes.
    prove_sandbox(context, how.sandbox, [repository])
    if how.model:
        with_enforceable_budget(how, context.model_config(how.model))
    triaged = run_triage(
        context,
        inputs or [],
        neo4j=neo4j,
        github=github or (),
        repository=repository,
        complete=complete,
    )
    show_inputs(screen, triaged.reports)
    show_set_aside(context, screen, triaged.set_aside)
    show_not_seen(screen, triaged.not_seen)
    wanted = Filter.parse(severity=at_least(severity))
    how = replace(how, spares_track=True)
    _fix(context, screen, select(context, wanted, triaged.remediations), how)


def revise(
    context: Context,
    screen: Screen,
    remediation: Annotated[str, Argument(metavar="ID", help="The remediation.")],
    message: Annotated[
        str, Option("--message", "-m", metavar="TEXT", help="What to do differently.")
    ] = "",
    yes: _Yes = False,
    dry_run: _DryRun = False,
    test_command: options.TestCommand = None,
    sandbox: options.Sandbox = SandboxChoice.AUTO,
    model: options.Model = None,
    budget_tokens: options.BudgetTokens = None,
    session_budget_usd: options.SessionBudgetUsd = None,
) -> None:
    """Have the model revise a change, and check it again.

    It is given the message, the unresolved review comments, the failing CI job's log, and the
    reason if the change was rejected. A published change gets a further commit.
    """
    from cypherfix.cli.progress import conclude, watch
    from cypherfix.service.fixes import revising

    how = _fix_options(
        yes=yes,
        dry_run=dry_run,
        test_command=test_command,
        sandbox=sandbox,
        model=model,
        budget_tokens=budget_tokens,
        session_budget_usd=session_budget_usd,
    )
    orders = revising.begin(context, by_ids(context, [remediation])[0], how, message)
    screen.tell(f"Campaign {orders.plan.id} begins.")
    conclude(context, screen, [watch(context, screen, orders)])


def _fix(context: Context, screen: Screen, selection: Selection, how: FixOptions) -> None:
    from cypherfix.cli.progress import conclude, point_to_dashboard, watch
    from cypherfix.service.fixes.fixing import begin
    from cypherfix.service.fixes.planning import estimate

    screen.tell(selection.summary)
    if not selection.chosen:
        screen.answer(rows.no_campaign_row())
        return
    ahead = estimate(context, selection.chosen, how)
    shares = {
        "recipes and upgrades": ahead.by_recipe,
        how.model: ahead.by_model,
        "a person" if how.model else "a model or a person": ahead.not_tried,
    }
    cap = f" {_cap(ahead.most_usd, ahead.most_tokens)}" if how.model else ""
    screen.tell(f"That is {listed(f'{n} for {who}' for who, n in shares.items() if n)}.{cap}")
    if ahead.taken_up:
        rest = views.hint(context, "fix --only-unfixed")
        screen.tell(f"Already fixed or being fixed: {ahead.taken_up}. {rest} leaves those out.")
    if ahead.spared:
        ask = views.hint(context, f"fix --tier track --model {quote(str(how.model))}")
        screen.tell(
            f"The model is not spent on the {ahead.spared} in the track tier; to ask: {ask}."
        )
    orders = begin(context, selection.chosen, how)
    if orders.plan.repositories:
        point_to_dashboard(context, screen)
        screen.tell(f"Campaign {orders.plan.id} begins.")
    conclude(context, screen, [watch(context, screen, orders)])


def _cap(usd: float | None, tokens: int | None) -> str:
    if usd is None:
        return (
            f"It uses {tokens:,} tokens at most. The model's price is unknown, so nothing limits"
            " the dollars until you set CYPHERFIX_MODEL_PRICE."
        )
    return f"It spends ${usd:g}{f' and {tokens:,} tokens' if tokens else ''} at most."
