"""`list` and `show`."""

from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import Annotated

from rich.console import RenderableType
from rich.table import Column, Table
from rich.text import Text
from typer import Option

from cypherfix.cli import options, views
from cypherfix.cli.command import with_options
from cypherfix.cli.filters import filter_options
from cypherfix.cli.output import Output, output_options
from cypherfix.cli.screen import Screen, plain
from cypherfix.cli.transcript import transcript
from cypherfix.service import rows
from cypherfix.service.context import Context
from cypherfix.service.fixes import sessions
from cypherfix.service.remediations import review, selection
from cypherfix_core.prose import counted
from cypherfix_core.records.campaigns import Status, Tracked
from cypherfix_core.records.filters import Filter
from cypherfix_core.records.findings import Finding
from cypherfix_core.records.remediations import MAX_SCORE, Remediation

ROWS_SHOWN = 50


class Order(StrEnum):
    RISK = "risk"
    SCORE = "score"


@with_options("output", output_options)
@with_options("wanted", filter_options)
def list_remediations(
    context: Context,
    screen: Screen,
    output: Output,
    wanted: Filter,
    everything: Annotated[
        bool, Option("--all", help=f"Show more than the first {ROWS_SHOWN}.")
    ] = False,
    sort: Annotated[
        Order, Option(case_sensitive=False, metavar="KEY", help="risk, or score for RedAmon's.")
    ] = Order.RISK,
) -> None:
    """List the open remediations, the most urgent first."""
    output.prepare(screen)
    listed = selection.matching(context, wanted)
    if by_score := sort is Order.SCORE:
        listed.sort(key=lambda tracked: -tracked.remediation.score)
    if output.is_table:
        shown = [tracked for tracked in listed if wanted.statuses or not tracked.status.is_closed]
        if not listed:
            screen.show(_why_none(context))
        elif shown:
            most = len(shown) if everything else ROWS_SHOWN
            show_ranked(context, screen, shown, most, by_score=by_score, step="add --all")
        for closed in (Status.RESOLVED, Status.DISMISSED):
            if not wanted.statuses and (hidden := sum(one.status is closed for one in listed)):
                see = "see " + views.hint(context, f"list --status {closed}")
                step = see if wanted.is_empty else f"add --status {closed}"
                screen.show(f"Not shown: {hidden} {closed}; {step}.")
    output.deliver(
        context,
        screen,
        listed,
        lambda: {"remediations": rows.remediation_rows(context, listed)},
        with_resolved=Status.RESOLVED in wanted.statuses,
    )


def _why_none(context: Context) -> str:
    if stored := context.store.remediations.counts().total():
        return f"None of the {counted(stored, 'remediation')} matches."
    return f"Project {context.project.id} has no remediations; see `cypherfix triage -h`."


def show_ranked(
    context: Context,
    screen: Screen,
    remediations: Sequence[Tracked],
    most: int = ROWS_SHOWN,
    *,
    by_score: bool = False,
    step: str = "",
) -> None:
    screen.show(views.remediations_table(context, remediations[:most], by_score=by_score))
    if len(remediations) > most:
        step = step or f"see {views.hint(context, 'list --all')}"
        screen.show(f"... and {len(remediations) - most} more; {step}.")


def show(
    context: Context,
    screen: Screen,
    remediation_id: options.Id,
    whole: Annotated[bool, Option("--full", help="Cut nothing from the transcript.")] = False,
) -> None:
    """Explain one remediation: its rank, its evidence, the model's work and the fix."""
    (tracked,) = selection.by_ids(context, [remediation_id])
    remediation = tracked.remediation
    findings = context.store.findings.get(remediation.finding_ids)
    fix = tracked.last_fix
    log = sessions.transcript(context, remediation.id)
    screen.answer(rows.detail_row(context, tracked))
    facts = [remediation.id, remediation.repository or "tied to no repository"]
    screen.show(
        plain(remediation.title, "bold"),
        Text(" · ").join(
            [views.label(remediation.severity), views.state(tracked), *map(plain, facts)]
        ),
        *_explanation(remediation, findings),
        *views.section("Code owners", ", ".join(remediation.owners)),
        *views.section("Branch", tracked.branch or ""),
        *views.section("Pull request", tracked.pr_url or ""),
        *views.section("Dismissed by", review.dismissed_by(context, tracked) or ""),
        *views.section("Notes", tracked.notes),
    )
    if log:
        heading = plain(f"\nTranscript ({views.spending(sessions.spent(log))})", "bold")
        screen.show(heading, *transcript(log, whole=whole))
    if fix and fix.hint:
        hint = Text("\n").join(map(views.diff_line, fix.hint.split("\n")))
        screen.show(*views.section("A rewrite that the recipe could not be sure of", hint))
    if fix and fix.verdict:
        screen.show("", *views.checked_diff(fix.diff, fix.verdict, fix.harnesses))


def _explanation(remediation: Remediation, findings: Sequence[Finding]) -> Iterator[RenderableType]:
    for part in remediation.set_aside:
        taken = counted(len(part.finding_ids), "finding")
        yield from views.section(f"{taken} set aside", f"By {part.rule}")
    rank = f"{remediation.tier.label}, at a risk of {remediation.risk:.1f} in 100"
    yield from views.section(rank, remediation.rank_reason)
    yield from views.section("Reviewed by", remediation.reviewed_by)
    yield from views.section("Likely noise, says the model", remediation.noise)
    yield from views.section("Duplicates merged into it", ", ".join(remediation.merged))
    yield from views.section("Problem", remediation.description)
    yield from views.section("Evidence", remediation.evidence)
    yield from views.section("Attack path", remediation.attack_path)
    yield from views.section("Solution", remediation.solution)
    names = [*remediation.cves, *remediation.cwes, *remediation.capecs]
    yield from views.section("References", ", ".join(names))

    points = Table.grid(Column(justify="right"), Column(no_wrap=True), Column(), padding=(0, 2))
    for earned in remediation.points:
        points.add_row(f"+{earned.points}", earned.signal, plain(earned.reason))
    score = f"Score {remediation.score} of {MAX_SCORE} (priority {remediation.priority})"
    yield from views.section(score, points if remediation.points else "No signal applies.")

    seen = Table.grid(Column(no_wrap=True), Column(), Column(overflow="fold"), padding=(0, 2))
    for finding in sorted(findings, key=_place)[:ROWS_SHOWN]:
        severity = views.label(finding.severity) + (
            " (assumed)" if finding.severity_assumed else ""
        )
        where = finding.location or ", ".join(asset.name for asset in finding.assets)
        seen.add_row(severity, plain(f"{finding.tool} {finding.rule}"), plain(where))
    more = f", of which the first {ROWS_SHOWN}" if len(findings) > ROWS_SHOWN else ""
    yield from views.section(counted(len(findings), "finding") + more, seen)


def _place(finding: Finding) -> tuple[str, int]:
    return (finding.location.path, finding.location.line) if finding.location else ("", 0)
