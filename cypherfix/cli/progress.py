"""A campaign in the terminal: its live progress, and its closing table."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

import typer
from msgspec.structs import asdict, replace
from rich.console import RenderableType
from rich.progress import Progress, SpinnerColumn, TaskID, TextColumn, TimeElapsedColumn
from rich.prompt import Confirm, Prompt
from rich.table import Column, Table
from rich.text import Text

from cypherfix.cli import views
from cypherfix.cli.command import FAILED, INTERRUPTION
from cypherfix.cli.screen import Screen, plain
from cypherfix.cli.transcript import block_diff
from cypherfix.service import rows
from cypherfix.service.context import Context
from cypherfix.service.fixes import sessions
from cypherfix.service.fixes.activity import Activity
from cypherfix.service.fixes.campaigns import Standing, published, standing
from cypherfix.service.fixes.fixing import see_through
from cypherfix_core.errors import CypherFixError
from cypherfix_core.events import (
    BlockProposed,
    CampaignStarted,
    Event,
    FixEnded,
    PhaseEntered,
    Waiting,
)
from cypherfix_core.records.blocks import BlockStatus
from cypherfix_core.records.campaigns import Fix, Outcome
from cypherfix_core.records.changes import Result
from cypherfix_core.records.options import Mode
from cypherfix_core.records.runs import State
from cypherfix_core.waiting import waiting

if TYPE_CHECKING:
    from actors.orders import Orders

# Without a model, most of a scan is passed over, and would bury the fixes.
UNTRIED_SHOWN = 5

_DRY_RUN = "dry run"


class CampaignDisplay(ExitStack):
    """A line for each session at work, and one left behind by each that tried a fix.

    In a log that is no terminal, a line on what is waited for takes the place of the former.
    """

    def __init__(self, screen: Screen, titles: dict[str, str]) -> None:
        super().__init__()
        self._screen = screen
        self._titles = titles
        self._activity = Activity()
        self._ended: set[str] = set()
        self._lines: dict[str, TaskID] = {}
        self._progress = Progress(
            SpinnerColumn(),
            TextColumn("{task.fields[doing]}", "cyan", markup=False, table_column=_half()),
            TimeElapsedColumn(),
            TextColumn("{task.description}", markup=False, table_column=_half()),
            console=screen.progress,
            transient=True,
            expand=True,
            disable=not screen.progress.is_interactive,
        )
        self._total = self._progress.add_task("", doing="starting")
        self.enter_context(waiting(self._activity.summary))
        self.callback(setattr, screen, "has_live_display", False)

    def follow(self, event: Event) -> None:
        self._activity.follow(event)
        match event:
            case CampaignStarted():
                self._screen.has_live_display = not self._progress.disable
                self.enter_context(self._progress)
            case FixEnded(fix):
                self._ended |= self._titles.keys() & {fix.remediation_id}
                if not _is_untried(fix):
                    self._print_outcome(fix)
        if isinstance(event, CampaignStarted | PhaseEntered | Waiting | FixEnded):
            self._redraw()

    @contextmanager
    def paused(self) -> Iterator[None]:
        self._progress.stop()
        try:
            yield
        finally:
            self._progress.start()

    def _print_outcome(self, fix: Fix) -> None:
        title = self._titles.get(fix.remediation_id, fix.remediation_id)
        place = f"[{len(self._ended)}/{len(self._titles)}] "
        line = Text.assemble((place, "dim"), views.label(_ending(fix)), f": {title}")
        self._progress.console.print(line, soft_wrap=True)

    def _redraw(self) -> None:
        sessions = self._activity.sessions()
        for key in self._lines.keys() - sessions.keys():
            self._progress.remove_task(self._lines.pop(key))
        for key, doing in sessions.items():
            if key not in self._lines:
                self._lines[key] = self._progress.add_task(self._titles.get(key, key), doing="")
            self._progress.update(self._lines[key], doing=plain(doing).plain)
        wait = self._activity.campaign_wait()
        self._progress.update(
            self._total,
            doing=f"{len(self._ended)} of {len(self._titles)} done",
            description=plain(wait and f"Waiting for {wait}").plain,
        )


def _half() -> Column:
    return Column(no_wrap=True, ratio=1)


def point_to_dashboard(context: Context, screen: Screen) -> None:
    from actors import cluster, dashboard

    if directions := dashboard.directions():
        screen.tell(directions)
    elif cluster.is_private() and not context.wants_dashboard:
        screen.tell("Add --dashboard to watch the actors in Ray's dashboard.")
    else:
        screen.tell("Ray's dashboard is not running.")


def watch(context: Context, screen: Screen, orders: "Orders") -> Standing:
    chosen = context.store.remediations.get(orders.plan.remediation_ids)
    titles = {key: title.plain for key, title in views.titles(context, chosen).items()}
    with CampaignDisplay(screen, titles) as display:

        def follow(event: Event) -> None:
            display.follow(event)
            if isinstance(event, BlockProposed) and event.block.status is BlockStatus.PENDING:
                with display.paused():
                    _ask_about(context, screen, event, titles[event.remediation_id])

        try:
            finished = see_through(context, orders, follow)
        except (KeyboardInterrupt, CypherFixError) as error:
            so_far = rows.campaign_row(context, standing(context, orders.plan.id))
            screen.answer(so_far | {"error": str(error) or INTERRUPTION})
            raise
    for fix in finished.fixes:
        if orders.plan.options.mode is Mode.DRY_RUN and fix.verdict:
            heading = plain(f"\n{fix.remediation_id}  {titles.get(fix.remediation_id)}", "bold")
            screen.show(heading, *views.checked_diff(fix.diff, fix.verdict, fix.harnesses))
    show_fixes(context, screen, finished, UNTRIED_SHOWN)
    return finished


def show_fixes(
    context: Context, screen: Screen, campaign: Standing, most_untried: int | None = None
) -> None:
    untried = [fix.remediation_id for fix in campaign.fixes if _is_untried(fix)]
    left_out = set(untried) - set(untried[:most_untried])
    if shown := [fix for fix in campaign.fixes if fix.remediation_id not in left_out]:
        ended = context.store.remediations.get([fix.remediation_id for fix in shown])
        screen.show("", _closing_table(shown, views.titles(context, ended)))
        if left_out:
            see = views.hint(context, f"campaign show {campaign.run.id}")
            screen.show(f"... and {len(left_out)} more skipped; see {see}.")
        screen.show("", _tally(campaign.fixes))
    for tried in campaign.merges:
        lead = plain(f"With the {tried.branches} fix branches of {tried.repository} merged, tests ")
        screen.show(lead + views.label(tried.check.result) + plain(f": {tried.check.detail}"))
    if campaign.spent:
        screen.show(f"The model: {views.spending(campaign.usage)}.")


def conclude(context: Context, screen: Screen, campaigns: Sequence[Standing]) -> None:
    fixes = [fix for campaign in campaigns for fix in campaign.fixes]
    screen.answer(rows.campaign_row(context, replace(campaigns[-1], fixes=fixes)))
    screen.show(*_next_steps(context, fixes))
    resume = resume_hint(context, campaigns[-1])
    if (run := campaigns[-1].run).state is not State.DONE:
        screen.show(f"The campaign is {run.state} ({run.reason}); {resume} takes it up.")
    elif campaigns[-1].needs.session_budget_usd:
        screen.show(f"To try what ran out of budget again, run {resume}.")
    clash = any(one.check.result is Result.FAILED for each in campaigns for one in each.merges)
    if clash or any(fix.outcome in (Outcome.FAILED, Outcome.STOPPED) for fix in fixes):
        raise typer.Exit(FAILED)


def resume_hint(context: Context, campaign: Standing) -> str:
    """The command, with whatever budgets it must raise."""
    needs = campaign.needs
    flags = [f"--{name.replace('_', '-')} {it}" for name, it in asdict(needs).items() if it]
    retry = ["--retry-failed"] if needs.session_budget_usd else []
    return views.hint(context, " ".join(["campaign resume", campaign.run.id, *retry, *flags]))


def _ask_about(context: Context, screen: Screen, proposed: BlockProposed, title: str) -> None:
    key, block = proposed.remediation_id, proposed.block
    place = plain(f"{block.file_path}:{block.start_line}", "bold")
    screen.show(plain(f"\n{key}  {title}", "bold"), place, block_diff(block))
    try:
        accepted = Confirm.ask("Keep this edit?", case_sensitive=False)
        reason = "" if accepted else Prompt.ask("Why not (the model reads this)")
    except EOFError:
        raise KeyboardInterrupt from None
    if not sessions.decide(context, key, block.block_id, accepted=accepted, reason=reason):
        screen.show("Too late: that session has ended.")


def _is_untried(fix: Fix) -> bool:
    return fix.outcome is Outcome.SKIPPED and not fix.verdict


def _ending(fix: Fix) -> str:
    """A dry run's outcome is `skipped`, which reads as if nothing had been done."""
    return _DRY_RUN if fix.reason.startswith(_DRY_RUN) else fix.label


def _closing_table(fixes: Sequence[Fix], titles: dict[str, Text]) -> Table:
    table = views.table("ID", "Outcome", "Remediation", wrapped="Remediation")
    place_of = list(Outcome).index
    for fix in sorted(fixes, key=lambda f: (place_of(f.outcome), not f.verified, not f.verdict)):
        lines = [titles.get(fix.remediation_id, Text("A remediation that is gone"))]
        reason = fix.reason.removeprefix(f"{_DRY_RUN}; ")
        lines.append(views.reason(reason, fix.verdict))
        if fix.hint:
            lines.append(plain(f"`cypherfix show {fix.remediation_id}` has a rewrite to consider"))
        if place := fix.pr_url or fix.branch:
            lines.append(plain(place, "cyan"))
        table.add_row(fix.remediation_id, views.label(_ending(fix)), Text("\n").join(lines))
    return table


def _tally(fixes: Sequence[Fix]) -> Text:
    counts, out = Counter(map(_ending, fixes)), published(fixes)
    endings = [one for one in dict.fromkeys([_DRY_RUN, *Outcome, *counts]) if counts[one]]
    parts = [
        Text(out[one], "green") if one in out else Text(f"{counts[one]} ") + views.label(one)
        for one in endings
    ]
    verified = f"{sum(fix.verified for fix in fixes)} verified"
    if tested := sum(fix.verdict.is_regression_tested for fix in fixes if fix.verdict):
        verified += f", {tested} regression-tested"
    return Text(", ").join(parts) + f"; {verified}."


def _next_steps(context: Context, fixes: Sequence[Fix]) -> Iterator[RenderableType]:
    if any(fix.outcome is Outcome.AWAITING_REVIEW for fix in fixes):
        yield f"Nothing is published until you accept it: {views.hint(context, 'review')}"
    if any(fix.reason.startswith("needs a model") for fix in fixes):
        yield f"A model can try what recipes cannot: {views.hint(context, 'fix ID --model MODEL')}"
    if _DRY_RUN in map(_ending, fixes):
        yield "No change was kept. Without --dry-run, the changes wait for your review."
    elif any(fix.verdict for fix in fixes):
        yield f"A fix's diff and checks: {views.hint(context, 'show ID')}"
