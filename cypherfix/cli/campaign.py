"""`campaign list`, `show`, `pause`, `resume`, `stop` and `report`."""

from typing import Annotated

from msgspec.structs import astuple
from typer import Argument, Option

from cypherfix.cli import options, views
from cypherfix.cli.screen import Screen, plain
from cypherfix.service import rows
from cypherfix.service.context import Context
from cypherfix.service.exports.formats import Format, ReportFormat
from cypherfix.service.fixes import campaigns
from cypherfix.service.fixes.progress import progress, tally
from cypherfix_core.prose import counted
from cypherfix_core.records.runs import State

CAMPAIGNS_SHOWN = 20

Id = Annotated[str, Argument(metavar="ID", help="A campaign's id, or the start of one.")]


def list_campaigns(context: Context, screen: Screen) -> None:
    """List the latest campaigns."""
    runs = context.store.campaigns.latest(CAMPAIGNS_SHOWN)
    latest = [campaigns.standing(context, run.id) for run in runs]
    screen.answer({"campaigns": [rows.campaign_row(context, campaign) for campaign in latest]})
    table = views.table("ID", "Started", "State", "Finished", "Verified", "Cost", wrapped="Started")
    for campaign in latest:
        run = campaign.run
        table.add_row(
            run.id,
            plain(f"{run.created_at.astimezone():%Y-%m-%d %H:%M} by {run.started_by}"),
            views.label(run.state),
            f"{campaign.finished} of {len(run.request.remediation_ids)}",
            str(sum(fix.verified for fix in campaign.fixes)),
            f"${campaign.usage.cost_usd:,.2f}",
        )
    screen.show(table if latest else f"Project {context.project.id} has had no campaign.")


def show(context: Context, screen: Screen, campaign_id: Id) -> None:
    """Show how far a campaign has come, and how each fix ended."""
    from cypherfix.cli.progress import resume_hint, show_fixes

    campaign = _answer(context, screen, campaigns.whole_id(context, campaign_id))
    show_fixes(context, screen, campaign)
    if now := progress(context, [fix.remediation_id for fix in campaign.fixes]):
        screen.show(f"Now: {tally(one.state for one in now.values())}.")
    if any(astuple(campaign.needs)) and not campaign.run.state.is_live:
        screen.show(f"To go on with more to spend, run {resume_hint(context, campaign)}.")


def pause(context: Context, screen: Screen, campaign_id: Id) -> None:
    """Start no more sessions. Those at work finish, and are published."""
    campaign_id = campaigns.whole_id(context, campaign_id)
    campaigns.pause(context, campaign_id)
    _answer(context, screen, campaign_id)


def stop(context: Context, screen: Screen, campaign_id: Id) -> None:
    """Cut off the sessions at work, and publish no more. What has finished is kept."""
    campaign_id = campaigns.whole_id(context, campaign_id)
    campaigns.stop(context, campaign_id)
    _answer(context, screen, campaign_id)


def resume(
    context: Context,
    screen: Screen,
    campaign_id: Id,
    retry_failed: Annotated[
        bool, Option("--retry-failed", help="Try the fixes that failed again, too.")
    ] = False,
    budget_usd: options.BudgetUsd = None,
    budget_tokens: options.BudgetTokens = None,
    session_budget_usd: options.SessionBudgetUsd = None,
    dashboard: options.Dashboard = None,
) -> None:
    """Take up a campaign that was paused, stopped or interrupted.

    It keeps its options. What was spent so far counts against a new budget.
    """
    from cypherfix.cli.progress import conclude, point_to_dashboard, watch
    from cypherfix.service.fixes import fixing

    campaign_id = campaigns.whole_id(context, campaign_id)
    request = campaigns.find(context, campaign_id).request
    context.wants_dashboard = request.dashboard if dashboard is None else dashboard
    orders = fixing.resume(
        context,
        campaign_id,
        retry_failed=retry_failed,
        budget_usd=budget_usd,
        budget_tokens=budget_tokens,
        session_budget_usd=session_budget_usd,
    )
    if orders.plan.repositories:
        point_to_dashboard(context, screen)
    conclude(context, screen, [watch(context, screen, orders)])


def report(
    context: Context,
    screen: Screen,
    campaign_id: Id,
    form: Annotated[ReportFormat, Option("--format", case_sensitive=False)] = Format.MARKDOWN,
) -> None:
    """Write a campaign's report, with what has since become of each fix, to standard output."""
    from cypherfix.service.exports.campaign import write_report

    campaign = campaigns.standing(context, campaigns.whole_id(context, campaign_id))
    screen.write(write_report(context, campaign, Format.JSON if screen.as_json else form).encode())


def _answer(context: Context, screen: Screen, campaign_id: str) -> campaigns.Standing:
    campaign = campaigns.standing(context, campaign_id)
    run = campaign.run
    screen.answer(rows.campaign_row(context, campaign))
    why = f" ({run.reason})" if run.reason else ""
    ended = f"{campaign.finished} of {len(run.request.remediation_ids)} fixes have finished"
    screen.show(f"Campaign {run.id} is {run.state}{why}; {ended}.")
    is_halted = run.state in (State.STOPPING, State.STOPPED, State.PAUSED)
    if is_halted and (number := len(campaigns.unpublished(context, run))):
        resume = views.hint(context, f"campaign resume {run.id}")
        screen.show(f"It keeps {counted(number, 'accepted change')}. To publish, run {resume}.")
    return campaign
